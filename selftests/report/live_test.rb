#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What the formats make of alloc, and of the objects that --live finds not to have been freed.
# cost: 1

require_relative "helper"

# A capture of alloc, free and move.
class Heap < Capture
  def initialize
    super
    event("alloc", %i[address class bytes id])
    event("free", %i[address id])
  end

  def alloc(id, site, name: "String", bytes: 40, weight: 1)
    full("alloc", [site], weight,
         { address: Capture.address(4096), class: Capture.word(name), bytes:, id: })
  end

  def fate(name, id, address = 4096, **options)
    full(name, [], 1, { address: Capture.address(address), id: }, **options)
  end
end

KTAP.test "sites are ranked by objects and by bytes" do
  heap = Heap.new.alloc(1, "many", weight: 100).alloc(2, "many", weight: 200)
  heap.alloc(3, "large", name: "Array", bytes: 640, weight: 100)
  assert_equal <<~TEXT, export(heap, "text").lines.first(17).join
    alloc: 3 samples, for 400 objects

    sites by objects:
      share    objects slot bytes  class   site
      75.0%        300   11.7 KiB  String  app.rb:1:in 'many'
      25.0%        100   62.5 KiB  Array   app.rb:1:in 'large'

    sites by bytes:
      share    objects slot bytes  class   site
      84.2%        100   62.5 KiB  Array   app.rb:1:in 'large'
      15.8%        300   11.7 KiB  String  app.rb:1:in 'many'
      slots only: a long String or Array has its contents from malloc; see -e malloc

    classes by objects:
      share    objects slot bytes  class
      75.0%        300   11.7 KiB  String
      25.0%        100   62.5 KiB  Array
  TEXT
end

KTAP.test "the survivors of a random history are exactly those never freed" do
  random = Random.new(4)
  heap = Heap.new
  live = {}
  (1..3000).each do |id|
    live[id] = [%w[a b c].sample(random:), %w[A B].sample(random:), random.rand(1..9)]
    heap.alloc(id, live[id][0], name: live[id][1], weight: live[id][2])
    dying = random.rand(1..id)
    heap.fate("free", dying, thread: [random.rand(1..2), 1, ""]) if live.delete(dying)
  end
  expected = live.values.group_by { |site, name, _| "#{site};[#{name}]" }
                 .transform_values { |objects| objects.sum(&:last) }
  path = heap.save
  assert_equal expected, folded(path, "--live")
  assert_equal expected.transform_values { _1 * 40 }, folded(path, "--live", "--bytes")
  assert_equal live.keys, (parse_jsonl(export(path, "jsonl", "--live")).map { _1["fields"]["id"] })
end

KTAP.test "every format shows the survivors alone" do
  path = Heap.new.alloc(1, "leaked").alloc(2, "mortal").fate("free", 2).save
  FORMATS.each do |format|
    text = readable(execute!(Paths::REPORT, path, "--live", "-f", format).out)
    assert_equal [true, false], %w[leaked mortal].map { text.include?(_1) }, format
  end
end

KTAP.test "a survivor has the address that it was last moved to" do
  heap = Heap.new.alloc(1, "a").fate("move", 1, 8).fate("move", 1, 2**63).fate("move", 9, 16)
  assert_equal({ "address" => "0x8000000000000000", "class" => "String", "bytes" => 40, "id" => 1 },
               JSON.parse(export(heap, "jsonl", "--live"))["fields"])
end

KTAP.test "a range of time picks when objects were made, and a later free still counts" do
  heap = Heap.new.record(:start, 0, 1).alloc(1, "kept").alloc(2, "freed")
  heap.fate("free", 2, time: 5 * SECOND).alloc(3, "young")
  assert_equal({ "kept;[String]" => 1 }, folded(heap, "--live", "--to=1"))
end

KTAP.test "lost frees make the survivors doubtful, and the report says so" do
  heap = Heap.new.alloc(1, "a").lost(2, event: "free").lost(1, event: "alloc")
  assert_match(/\Aalloc: 1 sample.*lost 1 sample .*^note: lost 2 samples of free, so .* dead/m,
               export(heap, "text", "--live"))
end

KTAP.test "memory follows the live objects, and not all that were made" do
  heap = Heap.new.alloc(1, "a").fate("free", 1)
  known = heap.bytes.size
  cycle = heap.alloc(1, "a").fate("free", 1).bytes[known..]
  heap.bytes << (cycle * 300_000)
  result = report(heap.alloc(2, "b").save, "--live", "-ffolded", rlimit_data: 16 << 20)
  assert_equal "b;[String] 1\n", result.out
end

KTAP.test "--live and --bytes name the event that they lack" do
  no_free = Capture.new.full("alloc", %w[a], 1, { id: 1 }).save
  assert_refused report(no_free, "--live"), 2, /has no free; record with: -e alloc -e free/
  assert_refused report(Capture.new.sample(%w[a]).save, "--bytes"), 2, /-e alloc/
  assert_refused report(Heap.new.sample(%w[a]).save, "--live", "-ecpu"), 2, /leave out -e/
end
