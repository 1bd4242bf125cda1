#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What arm64 has in its own way: gc without a watchpoint, methods that need one, arguments in
# registers, instructions that bear no probe, and tags on pointers. It also gives a turn to what
# events_test.rb leaves out.
# only: newest-16k-arm64
# make: layers tagger probed_arm64
# cost: 50

require_relative "../lib/doings"
require_relative "../lib/heaps"

LIBRARY = "#{Paths::BUILD}/probed_arm64.so".freeze
CAPTURES = "#{Paths::ROOT}/selftests/report/captures".freeze
TAGGED = { "LD_PRELOAD" => "#{Paths::BUILD}/tagger.so" }.freeze
COLLECTOR = <<~RUBY
  $stdout.sync = true
  kept = Array.new(100_000) { [] }
  now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) }
  GC.start
  puts "ready"
  $stdin.gets
  spent = Array.new(3) { sleep(0.2) && now.call.then { |from| GC.start || (now.call - from) } }
  puts spent.join(" ")
  sleep
RUBY
KEEPER = '$kept = Array.new(1234) { "k" * 5000 }; $stdout.syswrite("\n"); sleep'
CALLER = <<~RUBY
  require ARGV[0]
  $stdout.sync = true
  Thread.current[:who] = "w" * 100
  puts "ready"
  puts Layers.sixth(1, 2, 3, 4, 5, "6" * 2000).size while $stdin.gets
RUBY

def script(ruby, text, *args, env: {}) = launch(*ruby.command("-e", text, *args), env:).tap(&:gets)

def c_caller = launch(*Ruby.debian.command(workload("c_calls"))).tap(&:gets)

def tell(child, line = "") = child.puts(line) || child.gets

Ruby.both.each do |ruby|
  KTAP.test "a pause of the GC lasts as long as the program finds, on #{ruby}" do
    need_module
    child = script(ruby, COLLECTOR)
    spent = nil
    pauses = events_of(child, "-e", "gc") { spent = tell(child).split.map(&:to_i) }["gc"]
    cycles = pauses.group_by { _1["fields"]["cycle"] }.values.map { total(_1) }
    assert_equal 3, cycles.size, "cycles"
    cycles.zip(spent) { |seen, truth| assert_includes (0.7 * truth)..truth, seen }
  end
end

KTAP.test "a method in Ruby is refused with the reason, and its process goes on" do
  child = start_workload("doings")
  assert_refused rprofctl("record", "-e", "method:Shop::Cart#add", "-p", child.pid), 1,
                 /written in Ruby.*no watchpoint that is safe.*within\("Shop::Cart#add"\)/
  assert_match(/only for methods in C.*no watchpoint/, inspection(child.pid)["method"])
  assert_match(/every object takes a trap/, inspection(child.pid)["alloc"])
  order child, "adds", 1
end

KTAP.test "probes change no result, count each call once, and go nowhere that would hang" do
  need_module
  child = c_caller
  tell child, "#{LIBRARY} literal"
  names = %w[literal exclusive signing branching]
  probes = names.flat_map { ["-e", "uprobe:#{LIBRARY}:#{_1}", "--slower-than=1ns"] }
  events = events_of(child, *probes) do
    names.each { assert_equal "0 7", tell(child, "#{LIBRARY} #{_1} 0 7") }
  end
  assert_equal [2] * names.size, events.values.map(&:size)

  assert_refused rprofctl("record", "-d", 1, "-p", child.pid, "-e", "uprobe:#{LIBRARY}:checking",
                          "--slower-than=1ns"), 1, /cannot safely probe the instruction/
  assert_equal "7", tell(child, "#{LIBRARY} checking 7")
end

KTAP.test "with tags on pointers, a method in C has its arguments, and malloc its blocks" do
  need_module
  child = script(Ruby.recent, CALLER, "#{Paths::BUILD}/layers.so", env: TAGGED)
  events = events_of(child, "-e", "method:Layers.sixth", "--slower-than=1ns", "--capture=a=$arg4",
                     "--capture=b=$arg5", "--capture=who=Thread.current[:who]",
                     "-e", "malloc", "-c", 1, "--native") { assert_equal "2000", tell(child) }
  assert_equal [[5, "6" * 2000, "w" * 100]], fields(events["method:Layers.sixth"], "a", "b", "who")
  blocks = events["malloc"].select { _1["weight"] == 2001 }
  assert_equal([%w[String#* <main>]], blocks.map { labels(_1) & %w[String#* <main>] })
  assert_equal [], events.values.flatten.flat_map { labels(_1).grep(/\(unknown/) }
end

KTAP.test "with tags on pointers, stacks are exact" do
  need_module
  child = waiter(Ruby.debian, env: TAGGED)
  assert_attaches Ruby.debian, child
end

KTAP.test "with tags on pointers and under jemalloc, a heap has its strings and its malloc" do
  [TAGGED, { "LD_PRELOAD" => jemalloc }].each do |env|
    child = script(Ruby.debian, KEEPER, env:)
    assert_match(/\Ayes.*by scanning/, inspection(child.pid)["heap"])
    result = rprofctl!("heap", "dump", "-p", child.pid, "--pause", "-o", "heap.json")
    assert_equal "", result.err
    assert_equal 1234, File.binread("heap.json").scan('"bytesize":5000').size
    child.kill
  end
end

KTAP.test "a capture from x86-64 opens" do
  assert_equal File.read("#{CAPTURES}/v2.jsonl"),
               rprofctl!("dump", "#{CAPTURES}/v2.data", "-f", "jsonl").out
end
