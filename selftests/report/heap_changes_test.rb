#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# After random changes, each kind of container holds what ObjectSpace.reachable_objects_from says:
# no less, and nothing that was taken out. RPROF_SEED picks other changes.
# cost: 20

require "set"
require_relative "../lib/heaps"

ROUNDS = ENV["RPROF_MATRIX"] == "all" ? 6 : 1
# The parts of other types are the VM's own, and a dump may take a shorter way through them.
PLAIN = %w[OBJECT ARRAY HASH STRUCT STRING].freeze

# A dump, and what Ruby says of the same heap.
class Findings
  def initialize(lines, item_class, (boxes, graph, outside))
    @roots = lines.select { _1["type"] == "ROOT" }
    @objects = lines.select { _1["address"] }.to_h { [_1["address"], _1] }
    @items = @objects.select { _2["class"] == item_class }.keys.to_set
    @boxes = boxes
    @graph = graph
    code = @objects.select { _2["imemo_type"] == "iseq" }.keys
    @borders = (outside + code + boxes.map(&:last)).to_set
  end

  def plain = @graph.keys.select { PLAIN.include?(@objects.dig(_1, "type")) }

  def plain_faults
    plain.filter_map do |address|
      line = @objects[address]
      ours, theirs = [all(line), @graph[address]].map { (_1 - [line["class"]]).uniq.sort }
      "#{line} should have #{theirs}" if ours != theirs
    end
  end

  def box_faults
    @boxes.filter_map do |kind, box|
      # A stale word on a native stack may point to a slot that was free until after the dump.
      theirs = items_from([box]) { @graph[_1] if @objects.key?(_1) }
      stale = items_from([box]) { certain(@objects[_1]) } - theirs
      parts = kind == "Thread" ? [box, *on_native_stacks] : [box]
      missed = theirs - items_from(parts) { all(@objects[_1]) }
      "#{kind} at #{box}: stale #{stale.to_a}, missed #{missed.to_a}" if (stale + missed).any?
    end
  end

  # The Items that a root is certain to hold.
  def held = items_from(@roots.flat_map { certain(_1) }, []) { certain(@objects[_1]) }

  private

  # In a dump, the stack of a thread that lives is a root, and no part of its Thread.
  def on_native_stacks
    all(@roots.find { _1["root"] == "machine_context" }).reject { @borders.include?(_1) }
  end

  # Ruby lists an object's class among its references, and a dump has it apart.
  def all(line) = line ? [*line["class"], *line["references"]] : []

  def certain(line) = all(line).then { _1.first(_1.size - (line&.dig("references_scanned") || 0)) }

  def items_from(queue, borders = @borders)
    seen = queue.to_set
    while (address = queue.pop)
      yield(address)&.each { queue << _1 if !borders.include?(_1) && seen.add?(_1) }
    end
    seen & @items
  end
end

# Mixed into every test.
module Changes
  # The dump comes first, because Ruby clears some stale slots whenever it looks at them.
  def assert_same_references(child)
    heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
    found = Findings.new(dump_lines("our.json"), ask(child, "item_class"),
                         JSON.parse(ask(child, "references")))
    faults = found.box_faults + found.plain_faults
    assert faults.empty?, "#{faults.size} differ:\n#{faults.first(5).join("\n")}"
    held = found.held
    assert held.size > 500, "only #{held.size} Items are held"
    assert_equal [], held.to_a - ask(child, "survivors").split, "held, and yet collected"
  end
end

KTAP::Context.include(Changes)

Ruby.series.each do |version|
  KTAP.test "on #{version}, changed containers hold what Ruby says, before a GC and after it" do
    child = start_heap("changes", Ruby.stripped(version))
    ROUNDS.times do
      ask child, "change", 30
      2.times { assert_same_references child }
    end
  end

  KTAP.test "on #{version}, --pause finds no fault in an idle heap, however the GC has left it" do
    child = start_heap("changes", Ruby.stripped(version))
    ways = %w[minor unswept half-marked]
    ways << "compacted" unless Ruby.conda(version).before?("3.0")
    (ways * ROUNDS).each do |way|
      ask child, "change", 10
      ask child, "collect_as", way
      assert_match(/"consistent":true.*\n\z/, heap!("dump", "-p", child.pid, "--pause")[-200..])
    end
  end
  next if Ruby.conda(version).before?("3.0")

  KTAP.test "on #{version}, a Ractor holds the messages that wait, and not those it has received" do
    child = start_heap("commands", Ruby.stripped(version))
    ask child, "post"
    assert_match(/\A100 of 100 held like this:\n.* → \(message\)$/,
                 heap!("why", "Commands::Survivor", "-p", child.pid, "--pause"))
    # A stale word on the native stack may hold a few.
    summary = heap!("summary", "-n", 999, "-p", child.pid, "--pause")
    assert row_of(summary, "Commands::Garbage")[3] > 90, summary
  end
end

# The Ractor points into its fiber, after a word that holds the depth of the native stack. Some
# depths make that look like the head of a block from malloc.
KTAP.test "a Ractor does not hold what is on its fiber's stack" do
  child = start_heap("commands")
  ractor = -> { JSON.parse(heap!("dump", "-p", child.pid, "--pause").b[/^.*"struct":"ractor".*/]) }
  before = ractor.call
  File.open("/proc/#{child.pid}/mem", "r+b") do |memory|
    words = ->(at, count) { memory.pread(8 * count, at).unpack("Q*") }
    pointers = words[words[before["address"].hex + 32, 1].first, 80].grep((1 << 40)...(1 << 47))
    stack_words = RubyVM::DEFAULT_PARAMS[:thread_vm_stack_size] / 8
    context = pointers.find { words[_1, 2].last == stack_words }
    size = (32..).step(16).find { words[context + _1 - 8, 1].first.odd? }
    memory.pwrite([size | 1].pack("Q"), context - 8)
  end
  assert_equal before["references"], ractor.call["references"]
end

%w[3.4 4.0].each do |version|
  KTAP.test "on #{version}, what only compiled code holds is not simply called garbage" do
    child = start_heap("commands", Ruby.stripped(version), env: { "RUBY_YJIT_ENABLE" => "1" })
    assert_equal "1", ask(child, "compile"), "objects that outlive the GC"
    heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
    code = dump_lines("our.json").select { _1["imemo_type"] == "iseq" }
    assert code.count { _1["references_unknown"] }.between?(1, 50), "just the compiled code"
    assert_match(/garbage that awaits the GC, or held by an object whose references are unknown/,
                 heap("why", "Commands::Survivor", "-i", "our.json").out)
  end
end
