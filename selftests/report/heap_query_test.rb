#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The queries and diff, on dumps that the test writes, and on files that are no whole dumps.
# cost: 10

require "pty"
require_relative "../lib/heaps"
require_relative "helper"

# Writes a dump as Documentation/memory.rst says. Objects are known by numbers.
class Dump
  def self.address(number) = format("0x%x", 0x10000 + (40 * number))

  def initialize
    @lines = [{ type: "ROOT", root: "rprof", references: [], pid: 412, time_ns: 1000 }]
    @classes = {}
  end

  def root(*numbers, **more) = add(type: "ROOT", root: "vm", **edges(numbers), **more)

  def object(number, name, bytes, references = [], **more)
    @classes[name] ||= Dump.address(-1 - @classes.size)
    add(address: Dump.address(number), type: "OBJECT", class: @classes[name], memsize: bytes,
        **edges(references), **more)
  end

  def save(path = "test.json")
    lines = @lines + @classes.map { |name, address| { address:, type: "CLASS", name: } }
    lines << { type: "ROOT", root: "rprof_end", references: [], complete: true, time_ns: 2000 }
    path.tap { File.write(path, lines.map { "#{JSON.generate(_1)}\n" }.join) }
  end

  private

  def edges(numbers) = { references: numbers.map { Dump.address(_1) } }

  def add(line) = tap { @lines << line }
end

# The definitions of what the queries compute, by brute force.
Graph = Struct.new(:roots, :edges, :names, :sizes) do
  def self.random(random)
    count = random.rand(2..60)
    some = ->(most) { Array.new(random.rand(most)) { random.rand(count) } }
    new([0, *some[3]], Array.new(count) { some[4] }, Array.new(count) { "C#{random.rand(4)}" },
        Array.new(count) { random.rand(1..9999) })
  end

  def save
    edges.each_index.with_object(Dump.new.root(*roots)) do |node, dump|
      dump.object(node, names[node], sizes[node], edges[node])
    end.save
  end

  # The distance of each node that can be reached without `removed`.
  def distances(removed = nil)
    found = (roots - [removed]).to_h { [_1, 1] }
    queue = found.keys
    while (node = queue.shift)
      fresh = edges[node].uniq - [removed] - found.keys
      fresh.each { found[_1] = found[node] + 1 }
      queue.concat(fresh)
    end
    found
  end

  def row(name)
    reached = distances.keys
    members = names.each_index.select { names[_1] == name }
    held = (members & reached).flat_map { reached - distances(_1).keys }.uniq
    [members.size, members.sum { sizes[_1] }, held.sum { sizes[_1] }, (members - reached).size]
  end
end

KTAP.test "retained bytes and paths are what their definitions say, on random graphs" do
  random = Random.new(5)
  120.times do
    graph = Graph.random(random)
    summary = heap!("summary", "-i", graph.save)
    graph.names.uniq.each { assert_equal graph.row(_1), row_of(summary, _1), graph.to_s }
    node, distance = graph.distances.max_by(&:last)
    path = path_to(Dump.address(node), "-i", "test.json")
    assert_equal distance, path.split(" → ").drop(1).sum { (_1[/×(\d+)/, 1] || 1).to_i }, path
  end
end

KTAP.test "a long list, a ring, and a list whose items an array holds too, take no recursion" do
  count = 100_000
  dump = Dump.new.root(0, count + 1).object(count + 1, "Index", 8, [count + 2])
  (0...count).each { dump.object(_1, "Link", 40, [(_1 + 1) % count]) }
  assert_equal [count, 40 * count, 40 * count, 0],
               row_of(heap!("summary", "-i", dump.object(count + 2, "Array", 8).save), "Link")
  assert_match(/^ +4,000,000  #{Dump.address(0)} +VM → Link$/, heap!("summary", "-i", "test.json"))
  assert_equal "VM → Link ×100,000", path_to(Dump.address(count - 1), "-i", "test.json")

  dump.root(count + 3).object(count + 3, "All", 8, (0...count).to_a)
  assert_equal [1, 8, 8, 0], row_of(heap!("summary", "-i", dump.save), "All")
end

KTAP.test "a scanned reference counts only where no certain one leads" do
  dump = Dump.new.root(0, 1).object(0, "Guess", 1, [3, 4], references_scanned: 2)
  dump.object(1, "Owner", 10, [2]).object(2, "Middle", 100, [3])
  dump.object(3, "Both", 1000).object(4, "Guessed", 10_000).object(5, "Lost", 7)
  dump.object(6, "Opaque", 1, references_unknown: true).save
  assert_equal "VM → Owner → Middle → Both", path_to("Both", "-i", "test.json")
  assert_equal "VM → Guess → Guessed (scanned)", path_to("Guessed", "-i", "test.json")
  summary = heap!("summary", "-i", "test.json")
  assert_equal [1110, 10_001], %w[Owner Guess].map { row_of(summary, _1)[2] }

  result = heap("why", Dump.address(5), "-i", "test.json")
  assert_match(/\Ano path from a root: garbage .* unknown \(1 in the dump\)/, result.out)
  assert_equal 3, result.status
end

KTAP.test "why CLASS starts with the way in which most instances are held" do
  dump = Dump.new.root(0, 1, reference_names: %w[$one App::ALL]).object(0, "Shop::User", 1)
  dump.object(1, "Hash", 1, (2..9).to_a, reference_names: (2..9).map { "[:k#{_1}]" })
  (2..10).each { dump.object(_1, "Shop::User", 1) }
  lines = heap!("why", "Shop::User", "-i", dump.save).lines(chomp: true).grep(/^\S/)
  assert_equal ["8 of 10 held like this:", "App::ALL → [:k2]", "1 of 10 held like this:", "$one",
                "1 with no path from a root: garbage that awaits the GC"], lines
  assert_refused heap("why", "User", "-i", "test.json"), 3, /no instance of User.*Shop::User/
end

KTAP.test "diff shows what grew and who holds it, and leaves out garbage" do
  { "before.json" => 2, "after.json" => 7 }.each do |path, count|
    dump = Dump.new.root(0, 1, reference_names: %w[App::SEEN App::OLD])
    dump.object(0, "Array", 5000, (10...(10 + count)).to_a).object(1, count == 2 ? "Old" : "New", 9)
    count.times { dump.object(10 + _1, "Visit", 40, file: "app.rb", line: 3) }
    (20 * count).times { dump.object(100 + _1, "Garbage", 1000) }
    dump.save(path)
  end
  diff = rprofctl!("diff", "before.json", "after.json").out
  assert_equal [[5, 200, 200, 7], [-1, -9, -9, 0], [5, 200, 200, 7]],
               %w[Visit Old app.rb:3].map { row_of(diff, _1) }
  assert_match(/^ +\+200  #{Dump.address(0)} +App::SEEN: Array$/, diff)
  assert !diff.include?("Garbage"), diff
  assert_equal diff, rprofctl!("diff", "before.json", "-", in: "after.json").out

  [%w[before.json after.json], %w[-i before.json -i after.json], %w[-i before.json after.json],
   %w[before.json -i after.json], %w[-- before.json after.json]].each do |args|
    assert_equal diff, heap!("diff", *args), args
  end
  assert_equal diff, heap!("diff", "-", "after.json", in: "before.json")
  heap! "diff", "before.json", "after.json", "-n", 1, "-o", "diff.txt"
  assert_match(/ Visit\n +and 2 smaller changes$/, File.read("diff.txt"))
  %w[before.json after.json].each do |input|
    result = heap("diff", "before.json", "after.json", "-o", input)
    assert_refused result, 1, /being read/
  end
  assert_refused heap("diff", "none.json", "after.json"), 1, /cannot open none.json/
end

KTAP.test "a capture gives its sites to the objects that it recorded, and heapy reads them" do
  capture = Capture.new
  alloc = lambda do |id, number, name, line, **options|
    capture.full("alloc", [Capture.frame("Cart#add", "cart.rb", line), Capture.cfunc("Class#new")],
                 1, { address: Capture.address(Integer(Dump.address(number))),
                      class: Capture.word(name), bytes: 40, generation: 9, id: }, **options)
  end
  fate = lambda do |event, id, number|
    capture.full(event, [], 1, { address: Capture.address(Integer(Dump.address(number))), id: })
  end
  alloc[1, 0, "Item", 10]
  alloc[2, 1, "Item", 11].then { fate["free", 2, 1] }
  alloc[3, 2, "Other", 12]
  alloc[4, 9, "Item", 13].then { fate["move", 4, 3] }
  alloc[5, 4, "Item", 14, thread: [999, 999, "another process"]]
  alloc[6, 5, "Item", 15, time: 1500]
  (0..5).each_with_object(Dump.new.root(*0..5)) { _2.object(_1, "Item", 40) }.save

  heap! "dump", "-i", "test.json", "--capture", capture.save, "-o", "sites.json"
  sites = objects_in(dump_lines("sites.json")).select { _2["file"] }
  assert_equal({ Dump.address(0) => ["cart.rb", 10, "Class#new", 9],
                 Dump.address(3) => ["cart.rb", 13, "Class#new", 9] },
               sites.transform_values { _1.values_at("file", "line", "method", "generation") })
  assert_match(/1 of the 2 with a known site were allocated at cart.rb:10 in Class#new/,
               heap!("why", "Item", "-i", "test.json", "--capture", "test.data"))
  assert_match(/40  cart.rb:13$/, execute!(Fixtures.program("heapy"), "read", "sites.json", 9).out)
end

KTAP.test "an object's site is in Ruby, and has no line if that is not known" do
  stack = [Capture.frame("Cart#add", "cart.rb", 0), Capture.native("rb_ary_new", "libruby.so")]
  fields = { address: Capture.address(Integer(Dump.address(0))), class: Capture.word("Item"),
             bytes: 40, generation: 9, id: 1 }
  capture = Capture.new.full("alloc", stack, 1, fields).full("free", [], 1, { id: 2 }).save
  Dump.new.root(0).tap { _1.object(0, "Item", 40) }.save

  heap! "dump", "-i", "test.json", "--capture", capture, "-o", "sites.json"
  object = objects_in(dump_lines("sites.json"))[Dump.address(0)]
  assert_equal({ "file" => "cart.rb", "method" => "Cart#add" },
               object.slice("file", "line", "method"))
  [%w[test.json --capture test.data], %w[sites.json]].each do |args|
    assert_match(/allocated at cart.rb in Cart#add/, heap!("why", "Item", "-i", *args))
  end
  assert_match(/40  cart.rb:$/, execute!(Fixtures.program("heapy"), "read", "sites.json", 9).out)
end

KTAP.test "heapy reads the dumps of a real process" do
  child = start_heap("commands")
  heap! "dump", "-p", child.pid, "--pause", "-o", "before.json"
  ask child, "keep", 5000
  heap! "dump", "-p", child.pid, "--pause", "-o", "after.json"
  heapy = Fixtures.program("heapy")
  assert_match(/^Count: #{File.foreach('after.json').count}$/,
               execute!(heapy, "read", "after.json").out)
  assert_match(/Allocated STRUCT (?:4\d{3}|5000) objects/,
               execute!(heapy, "diff", "before.json", "after.json").out)
  assert_equal [5000, 200_000, 400_000, 5000],
               row_of(quiet(rprofctl("diff", "before.json", "after.json")).out, "Commands::Entry")
end

KTAP.test "names from the target cannot act on a terminal" do
  names = ODD_NAMES.select(&:valid_encoding?)
  dump = Dump.new.root(*names.each_index, reference_names: names)
  names.each_with_index { |name, at| dump.object(at, name, 5000, file: name, method: name) }
  dump.save
  [%w[summary -n 99], %w[roots], ["why", Dump.address(15)]].each do |query|
    out = heap!(*query, "-i", "test.json")
    assert out.valid_encoding? && !out.delete("\n").match?(CONTROLS), out
  end
end

KTAP.test "a dump is copied as it is, except to a terminal" do
  Dump.new.root(0).object(0, "\u009B31m\u202Eevil", 40).save
  assert_equal File.read("test.json"), heap!("dump", "-i", "test.json")
  PTY.open do |screen, terminal|
    assert system(Paths::RPROFCTL, "heap", "dump", "-i", "test.json", out: terminal)
    assert_includes screen.gets("rprof_end"), '"\xC2\x9B31m\xE2\x80\xAEevil"'
  end
end

KTAP.test "a diff says that it cannot select among the objects" do
  file = Dump.new.root(0).object(0, "Item", 40).save
  whole = quiet(rprofctl("diff", file, file)).out
  [%w[-p 1], %w[--thread main], %w[--focus add], %w[--from 1], %w[--to 1]].each do |option|
    result = rprofctl("diff", file, file, *option)
    assert_equal [0, whole], [result.status, result.out]
    assert_match(/compared whole: .*#{option.first}/, result.err)
  end
end

KTAP.test "a dump that is cut anywhere says so, and never passes for whole" do
  dump = (0..9).each_with_object(Dump.new.root(0)) { _2.object(_1, "Link", 40, [_1 + 1]) }
  text = File.read(dump.object(10, "End", 40).save)
  line_ends = text.enum_for(:scan, "\n").map { Regexp.last_match.end(0) }
  [*line_ends[...-1], *(1...(text.size - 1)).step(37)].each do |size|
    File.write("cut.json", text[0, size])
    result = heap("summary", "-i", "cut.json")
    assert_match(/\Arprofctl: cut.json (?:was cut short|has no objects)[^\n]*\n\z/, result.err)
    assert_equal 1, result.status
  end
  assert_refused rprofctl("diff", "test.json", "cut.json"), 1, /cut short/
  assert_equal 1, heap("valid", "0x8", "-i", "cut.json").status
end

KTAP.test "a dump that is not complete, and has no note of why, still fails with a reason" do
  text = File.read(Dump.new.root(0).object(0, "End", 40).save)
  File.write("part.json", text.sub(/"complete": ?true/, '"complete":false'))
  result = heap("summary", "-i", "part.json")
  assert_match(/\Arprofctl: part.json does not say that it is complete; make/, result.err)
  assert_equal 1, result.status
end

KTAP.test "a dump of Ruby's that is cut between lines is known by what it lacks" do
  ask start_heap("commands"), "dump_all", "ruby.json"
  File.write("cut.json", File.readlines("ruby.json").then { _1.first(_1.size * 9 / 10) }.join)
  heap! "summary", "-i", "ruby.json"
  assert_match(/cut.json was cut short/, heap("summary", "-i", "cut.json").err)
end

KTAP.test "damaged lines are counted, and random damage is survived" do
  dump = (0..9).each_with_object(Dump.new.root(0)) { _2.object(_1, "Link", 40, [_1, _1 + 1]) }
  text = File.read(dump.save)
  File.write("bad.json", text.lines.insert(3, "[1]\n", text.lines[2], "{\"type\":\n").join)
  result = heap("summary", "-i", "bad.json")
  assert_match(/damaged: 3 of its lines cannot be used, first line 4;/, result.err)
  assert_equal [1, 10], [result.status, row_of(result.out, "Link")[0]]

  random = Random.new(7)
  150.times do
    bad = text.b
    random.rand(1..4).times { bad[random.rand(bad.size)] = "{}[]\",:x019\n\\\0"[random.rand(14)] }
    File.binwrite("bad.json", bad)
    query = [%w[summary], %w[why Link], %w[roots], ["refs", Dump.address(1)]].sample(random:)
    assert_includes [0, 1, 3], heap(*query, "-i", "bad.json").status
  end
end

KTAP.test "of very many roots, a refusal lists the first" do
  dump = Dump.new.tap { |each| 1000.times { each.root(root: "r#{_1}") } }
  assert_refused heap("roots", "none", "-i", dump.save), 2, /one of: r0, .*, r15, \.\.\.$/
end

KTAP.test "a line that memory cannot hold does not pass for the end of a dump of Ruby's" do
  lines = ["", "x" * (20 << 20)].each_with_index.map do |value, number|
    %({"address":"#{Dump.address(number)}", "type":"STRING", "value":"#{value}"}\n)
  end
  File.write("ruby.json", lines.join)
  result = heap("summary", "-i", "ruby.json", rlimit_data: 16 << 20)
  assert_match(/\Arprofctl: cannot read ruby.json: Cannot allocate memory/, result.err)
  assert_equal 1, result.status
end

KTAP.test "a string that memory holds only once is read" do
  dump = Dump.new.root(0).object(0, "String", 40, value: "\n#{'x' * (7 << 20)}")
  assert_equal 1, row_of(heap!("summary", "-i", dump.save, rlimit_data: 14 << 20), "String")[0]
end

KTAP.test "a line is read if Ruby's parser takes it for JSON, with the same text" do
  values = ['"\ud83d\ude00 \u00e9\u65e5 \/\\\\\""', '"plain and long enough"', "1.5e+3", "-0",
            "[]", "{ }", '[1, {"a" : [true, false]}, "]"]', "[1,]", "[1 2]", '{"a"}', '{"a":1,}',
            "1.", "-", "1e", "tru", "nul", "null", '"\u12"', '"open', "\"\t\"", "[", "{1:2}", ""]
  values.each do |value|
    line = %( { "address" : "0xAbC0", "type":"CLASS",\t"name":#{value} , "more":#{value}} \r\n)
    File.write("one.json", %({"type":"ROOT", "root":"vm", "references":["0xabc0"]}\n#{line}))
    name = JSON.parse(line)["name"]
    assert_includes heap!("roots", "-i", "one.json"),
                    name.is_a?(String) ? "class #{name}\n" : "anonymous class\n"
  rescue JSON::ParserError
    assert_match(/has no objects/, heap("roots", "-i", "one.json").err)
  end
end

KTAP.test "what is no dump is refused at once" do
  File.write("empty.json", "")
  File.write("other.json", "{\"event\":\"cpu\"}\n")
  { "none.json" => /No such file/, "empty.json" => /is empty/, "/dev/zero" => /not a heap dump/,
    Capture.new.save => /not a heap dump/, "other.json" => /no heap dump/, "." => /directory/ }
    .each { |path, reason| assert_refused heap("summary", "-i", path), 1, reason }
  assert_refused heap("summary", "-i", Dump.new.root.save, "-o", "test.json"), 1, /being read/
end

KTAP.test "wrong usage names the fix" do
  { [] => /needs one of/, %w[sum -p 1] => /no 'sum'/, %w[dump] => /-p PID or -i DUMP/,
    %w[dump -p 1 -i x] => /two heaps/, %w[refs -p 1] => /needs an address/,
    %w[valid Foo -p 1] => /not an address/, %w[why 0xZZ -p 1] => /not an address/,
    %w[refs 0x11112222333344445 -p 1] => /not an address/, %w[why A --to -p 1] => /no --to/,
    %w[summary extra -p 1] => /extra/, %w[dump -i x --pause] => /--pause/,
    %w[diff a] => /BEFORE AFTER, or BEFORE -p PID/, %w[diff -p 1] => /BEFORE -p PID/,
    %w[diff a b -p 1] => /two heaps/, %w[diff a b c] => /'c' is one dump too many/,
    %w[diff - -] => /only one/, %w[summary -i a -i b] => /use heap diff/,
    %w[summary -n 0 -p 1] => /rows/ }.each { |args, fix| assert_refused heap(*args), 2, fix }
  assert_refused heap("roots", "nothing", "-i", Dump.new.root.save), 2, /one of: VM/
end
