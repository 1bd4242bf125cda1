#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A heap read from outside is the heap that Ruby's own ObjectSpace.dump_all describes.
#
# Both look at the same idle process, which has Rails 6.1 loaded on Ruby 3.1, 3.4 and 4.0.
# cost: 40

require_relative "../lib/heaps"

MIN_SAME_TYPE = 0.999
MIN_WHOLE = 0.99
MIN_REACHED = 0.95
CONTAINERS = %w[OBJECT ARRAY HASH STRUCT STRING].freeze
FIELDS = %w[class length size bytesize value encoding imemo_type struct superclass default].freeze

# By the name of the object's class in workloads/heap/holders.rb.
PATHS = {
  AtExit: /\Aat_exit blocks → Proc → \(closure at holders.rb:\d+\) → last\z/,
  ByInteger: "App::LARGE → [-7]",
  ByString: 'App::LARGE → ["a"b"]',
  BySymbol: "App::SMALL → [:key]",
  ClassVariable: "App → @@count",
  Closure: /\AApp::HOOK → \(closure at holders.rb:\d+\) → secret\z/,
  Default: "App::DEFAULT → .default",
  EndedThread: /\AApp::ORPHAN → \(thread\) → .*\[:kept\]\z/,
  FiberStack: /\AApp::FIBER → pause \(holders.rb:\d+\) → paused\z/,
  Finalizer: /\Afinalizers → .* → secret\z/,
  Global: "$kept",
  InExtension: /\AApp::EACH → Array of 1( \(scanned\))? → \[0\]\z/,
  Item: "App::SEEN → [17] → @user",
  Key: "App::KEYS → (key)",
  ListEnd: "App::LIST → .next ×5,000",
  Member: "App::PAIR → .right",
  OnData: "App::TIME → @tag",
  OnModule: "App → @config",
  OnRegexp: "App::MATCH → .regexp → @tag",
  OnString: "App::TEXT → @tag",
  OnStruct: "App::TAGGED → @tag",
  Queued: "App::QUEUE → (queue) → [0]",
  Receiver: "App::BOUND → .receiver",
  SetMember: /\AApp::SET → (@hash → \(key\)|\(member\))\z/,
  ThreadLocal: 'thread "worker" → [:cache]',
  ThreadStack: /\Athread "worker" → park \(holders.rb:\d+\) → parked\z/,
  TooComplex: "App::MANY → [98] → @last",
  Traced: /\A\(trace_var\) → \(closure at holders.rb:\d+\) → secret\z/,
  WeakToo: "App::FAR → [0] → [0] → [0]",
  WideMember: "App::WIDE → .m60"
}.freeze

# Mixed into every test.
module Comparison
  def both_dumps(child)
    ask child, "dump_all", "ruby.json"
    heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
    %w[ruby.json our.json].map { objects_in(dump_lines(_1)) }
  end

  def assert_share(least, list, what, &)
    good, bad = list.partition(&)
    note format("%<share>.3f%% of %<all>d %<what>s", share: 100.0 * good.size / list.size,
                                                     all: list.size, what:)
    assert good.size >= least * list.size, "too few #{what}; not so: #{bad.first(3)}"
  end

  # Some objects change while dump_all runs, and some are newer than it.
  def assert_same_heap(theirs, ours)
    pairs = theirs.values.map { [_1, ours.fetch(_1["address"], {})] }
    assert_share(MIN_SAME_TYPE, pairs, "objects have the same type") { _1["type"] == _2["type"] }
    assert_share(MIN_SAME_TYPE, pairs, "objects have the same fields") do |their, our|
      fields = FIELDS & their.keys
      fields -= %w[class] if their["type"] == "IMEMO"
      their.slice(*fields) == our.slice(*fields)
    end
    by_type = pairs.group_by { |their, _| their["type"] }
    CONTAINERS.each { assert_same_items(_1, by_type.fetch(_1)) }
  end

  def assert_same_items(type, pairs)
    assert_share(MIN_WHOLE, pairs, "#{type}s have the same references and size") do |both|
      # Ruby 2.6 counts a table for an empty Hash that has none.
      both.map { [_1.fetch("references", []).sort, _1["size"] != 0 && _1["memsize"]] }.uniq.one?
    end
  end

  def assert_reached(summary)
    share = assert_match(/\(([\d.]+)%\) are reached from a root/, summary)[1].to_f
    note "#{share}% are reached"
    assert share >= 100 * MIN_REACHED, summary
  end

  # The lines of the object that a constant names, in each dump.
  def lines_of(child, constant, dumps)
    address = ask(child, "address", constant)
    dumps.map { _1.fetch(address) }
  end

  def assert_rare_kinds(child, version, dumps)
    lines_of(child, "App::WIDE_TEXTS", dumps).first["references"].each do |text|
      assert_equal(*dumps.map { _1.fetch(text)["memsize"] })
    end
    return if Ruby.conda(version).before?("3.3")

    theirs, ours = lines_of(child, "App::WEAK_KEYS", dumps)
    assert_equal [theirs["references"], nil], ours.values_at("references", "references_scanned")
  end

  def assert_paths(ways)
    PATHS.slice(*ways).each do |way, expected|
      path = path_to("Held::#{way}", "-i", "our.json")
      expected.is_a?(Regexp) ? assert_match(expected, path) : assert_equal(expected, path)
    end
  end
end

KTAP::Context.include(Comparison)

Heaps::ALL.each do |version|
  KTAP.test "on #{version}, why names each way to hold an object" do
    child = start_heap("holders", Ruby.stripped(version))
    assert_match(/^heap: yes: .*by scanning/, rprofctl!("inspect", "-p", child.pid).out)
    dumps = both_dumps(child)
    assert_same_heap(*dumps)
    assert_rare_kinds child, version, dumps
    assert_reached heap!("summary", "-i", "our.json")
    assert_paths PATHS.keys
  end

  # There, GC.start always sweeps to the end.
  next if version == "2.6"

  KTAP.test "on #{version}, an object that awaits its sweep is dead" do
    child = start_heap("commands", Ruby.stripped(version))
    answers = ask(child, "unswept").split.map { heap("valid", _1, "-p", child.pid).out }
    assert answers.any?(/not a live object: its object is dead, and waits/), answers.join

    heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
    lines = File.readlines("our.json")
    garbage, survivors = %w[Garbage Survivor].map do |name|
      address = lines.find { _1.include?(%("name":"Commands::#{name}")) }[/0x\h+/]
      lines.count { _1.include?(%("class":"#{address}")) }
    end
    assert_equal 50_000, survivors
    # A stale word on the native stack may hold a few.
    assert garbage < 10, "#{garbage} dead objects are in the dump"
  end
end

KTAP.test "the queries read a dump that Ruby wrote" do
  child = start_heap("holders")
  seen = ask(child, "address", "App::SEEN")
  both_dumps(child)
  assert_match(/→ module App → Array of 20 → Visit → Held::Item\z/,
               path_to("Held::Item", "-i", "ruby.json"))
  assert_match(/module App$/, heap!("refs", seen, "--to", "-i", "ruby.json"))
  assert_match(/^globals: .*Held::Global/m, heap!("roots", "globals", "-i", "ruby.json"))
  rows = %w[ruby.json our.json].map { row_of(heap!("summary", "-n", 999, "-i", _1), "App::Link") }
  assert_equal [[5000, 200_000, 200_040, 0]] * 2, rows
end

KTAP.test "under jemalloc, what C code holds is found as under glibc" do
  child = start_heap("holders", env: { "LD_PRELOAD" => jemalloc })
  assert_match(/^heap: yes: .*by scanning/, rprofctl!("inspect", "-p", child.pid).out)
  assert_same_heap(*both_dumps(child))
  assert_paths PATHS.keys
  assert_match(/Array of 1 \(scanned\)(?!.*unknown)/m,
               heap!("refs", ask(child, "address", "App::EACH"), "-i", "our.json"))
end

KTAP.test "under another malloc, Ruby's own types stay exact, and the rest is said to be unknown" do
  child = start_heap("holders", env: { "LD_PRELOAD" => heap_library("bump") })
  assert_match(/^heap: yes: .*malloc is not glibc's/, rprofctl!("inspect", "-p", child.pid).out)
  assert_same_heap(*both_dumps(child))
  assert_paths PATHS.keys
  assert_match(/Array of 1 \(scanned\).*unknown/m,
               heap!("refs", ask(child, "address", "App::EACH"), "-i", "our.json"))
  assert_match(/the rest, with .* a malloc that rprof does not know$/,
               heap!("summary", "-p", child.pid))
end

KTAP.test "a static Ruby's hidden tables are found too" do
  both_dumps(start_heap("holders", Ruby.static("stripped")))
  assert_paths %i[Global OnString AtExit Finalizer]
end

Ruby.versions(%w[3.1], %w[3.3]).product(%w[shared static]).each do |version, build|
  KTAP.test "on musl, #{build} #{version} has every path, and blocks of known size" do
    child = start_heap("holders", Ruby.musl(version, build))
    assert_match(/^heap: yes: .*by scanning/, rprofctl!("inspect", "-p", child.pid).out)
    assert_same_heap(*both_dumps(child))
    assert_reached heap!("summary", "-i", "our.json")
    assert_paths PATHS.keys
  end
end

KTAP.test "a compacted heap is whole" do
  child = start_heap("holders", Ruby.stripped("3.4"))
  ask child, "compact"
  assert_same_heap(*both_dumps(child))
  assert_paths %i[Item OnString ByString]
end

# Last, because they make this process large, and then each fork is slow.
Heaps::MAIN.each do |version|
  KTAP.test "with Rails on #{version}, a dump agrees with dump_all and has a path to 95%" do
    Fixtures.program("puma")
    assert_same_heap(*both_dumps(start_heap("rails", Ruby.stripped(version))))
    assert_reached heap!("summary", "-i", "our.json")
    assert_paths %i[Global Closure ThreadStack]
  end
end
