#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The pprof format, as the real pprof reads it.
# cost: 8

require_relative "helper"
require_relative "pprof"

PERIOD = Capture::PERIOD

def write(capture, *args)
  assert_equal "", execute!(Paths::REPORT, capture.save, "-o", "test.pb.gz", *args).err
end

def columns = pprof("-raw")[/^Samples:\n(.*)/, 1].split

def alloc(capture, name, weight, bytes, address)
  fields = { address: Capture.address(address), class: Capture.word(name), bytes: }
  capture.full("alloc", %w[main build], weight, fields)
end

KTAP.test "stacks have their counts and times" do
  write Capture.new.sample(%w[main a], count: 3).sample(%w[main a b], count: 2).sample(%w[main])
  counts = { %w[main a] => 3, %w[main a b] => 2, %w[main] => 1 }
  assert_equal counts, pprof_stacks("-sample_index=samples")
  assert_equal counts.transform_values { _1 * PERIOD }, pprof_stacks
  assert_equal %w[samples/count cpu/nanoseconds[dflt]], columns
  assert_match(/^PeriodType: cpu nanoseconds\nPeriod: #{PERIOD}$/, pprof("-raw"))
end

KTAP.test "random stacks keep their counts" do
  random = Random.new(6)
  expected = Hash.new(0)
  capture = Capture.new
  2000.times do
    names = Array.new(random.rand(1..12)) { "m#{random.rand(4)}" }
    expected[names] += count = random.rand(1..3)
    capture.sample(names.map { Capture.frame(_1, "#{_1}.rb", random.rand(3)) },
                   count:, thread: [1, random.rand(1..3), "t"])
  end
  write capture
  assert expected == pprof_stacks("-sample_index=samples"), "the counts differ"
end

KTAP.test "a C method has its caller's path and line, and pprof lists the source" do
  File.write("cart.rb", "def total\n  3.times { add }\nend\n")
  write Capture.new.sample([Capture.frame("Cart#total", "#{Dir.pwd}/cart.rb", 2),
                            Capture.cfunc("Integer#times")])
  assert_equal [["Cart#total #{Dir.pwd}/cart.rb:2", "Integer#times #{Dir.pwd}/cart.rb:2"]],
               pprof_stacks("-lines").keys
  assert_match(/10ms +2:  3.times/, pprof("-list=Cart#total"))
end

KTAP.test "the profile has its time and length" do
  capture = Capture.new.record(:start, 5 * (10**9), 1_700_000_000 * (10**9))
  write capture.sample(%w[main], time: 8 * (10**9)), "--from", "1s"
  assert_match(/^Time: 2023-11-1[45] \d+:\d+:21 .*\nDuration: 2s$/, pprof("-raw"))
end

KTAP.test "labels pick a process, a thread, a container or a field" do
  capture = Capture.new.record(:process, 7, "puma", "3.4.1").record(:container, "f00d")
  capture.full("query", %w[a], 1, { table: "users", rows: 0 }, thread: [7, 8, "worker"])
  capture.full("query", %w[b], 1, { table: :orders, rows: 40 }, thread: [9, 10, "main"])
  write capture
  { "pid=7" => "a", "tid=10" => "b", "thread=worker" => "a", "container=f00d" => "a",
    "table=users" => "a", "table=orders" => "b", "rows=0" => "a", "rows=10:" => "b" }
    .each { |label, name| assert_equal [[name]], pprof_stacks("-tagfocus=#{label}").keys, label }
end

KTAP.test "labels pick a request, a trace or a statement, and the user's own field wins" do
  ids = { id: "f00d", trace_id: "ab" * 16, span_id: "cd" * 8 }
  capture = Capture.new.sample(%w[idle]).context(1, "Orders#index", **ids).sample(%w[view])
  capture.statement("SELECT ?").sample(%w[query]).context(7, "MailJob").sample(%w[job])
  write capture.full("cpu2", %w[own], 1, { request: "mine" })
  { "request=Orders#index" => %w[query view], "request_id=f00d" => %w[query view],
    "trace_id=#{'ab' * 16}" => %w[query view], "span_id=#{'cd' * 8}" => %w[query view],
    "sql=SELECT" => %w[query], "request_id=^7$" => %w[job] }.each do |label, names|
    assert_equal names, pprof_stacks("-tagfocus=#{label}").keys.flatten.sort, label
  end
  assert_includes pprof("-raw"), "request:[mine] request_id:[7]"
end

KTAP.test "each event has its own columns, and the first with samples is shown" do
  capture = Capture.new.tap { _1.event("gc") }.sample(%w[a], event: "raise", count: 2)
  write alloc(capture.sample(%w[b]), "String", 100, 40, 8)
  assert_equal %w[gc_samples/count gc/nanoseconds raise/count[dflt] cpu_samples/count
                  cpu/nanoseconds alloc_objects/count alloc_space/bytes], columns
  assert_equal({ %w[a] => 2 }, pprof_stacks)
  assert_equal({ %w[b] => PERIOD }, pprof_stacks("-sample_index=cpu"))
  assert_equal({ %w[main build] => 100 }, pprof_stacks("-alloc_objects"))
  assert_match(/ 4000B +100%.* build$/, pprof("-top", "-unit=B", "-alloc_space"))

  assert_equal "", execute!(Paths::REPORT, "test.data", "-e", "cpu", "-o", "test.pb.gz").err
  assert_equal %w[samples/count cpu/nanoseconds[dflt]], columns
end

KTAP.test "an idle thread has its whole wait" do
  write Capture.new.full("wall", %w[main Kernel#sleep], 60 * (10**9),
                         { state: Capture.word("blocked") }, time: 70 * (10**9))
  assert_equal({ %w[main Kernel#sleep] => 60 * (10**9) }, pprof_stacks("-tagfocus=state=blocked"))
end

KTAP.test "an empty capture, with and without an event" do
  [Capture.new, Capture.new.tap { _1.event("cpu") }].each do |capture|
    write capture
    assert_match(/accounting for 0, 0% of 0 total/, pprof("-top"))
  end
end

KTAP.test "10,000 frames" do
  names = Array.new(10_000) { "m#{_1}" }
  write Capture.new.sample(names)
  assert pprof_stacks == { names => PERIOD }, "the stack differs"
end

KTAP.test "odd names stay text, and pprof does not take them for C++" do
  names = ["block (2 levels) in Shop::Cart#total", "<class:Shop::Cart>"]
  write odd_capture.sample(["main", *names])
  assert_equal ODD_NAMES.map { ["main", as_shown(_1)] } << ["main", *names], pprof_stacks.keys
  raw = pprof("-raw")
  assert raw.valid_encoding? && !raw.delete("\n").match?(CONTROLS), "a control character"
  ODD_NAMES.each { assert_includes raw, "thread:[#{as_shown(_1)}]" }
end

KTAP.test "loss, notices and a stack without frames are shown" do
  write Capture.new.sample([]).lost(3).notice("the JIT hides calls", event: "cpu")
  assert_equal({ ["(no Ruby frames)"] => PERIOD, ["(lost: ring_full)"] => 3 * PERIOD },
               pprof_stacks)
  assert_equal "cpu: the JIT hides calls\n", pprof("-comments")
end

KTAP.test "a terminal is spared" do
  require "pty"
  result = PTY.open { |_, terminal| report(Capture.new.save, "-f", "pprof", "-o", terminal.path) }
  assert_refused result, 2, /not for a terminal/, /-o profile\.pb\.gz/
end

KTAP.test "very many requests keep their ids, labels and stacks" do
  capture = Capture.new
  expected = (1..10_100).flat_map do |n|
    thread = [1, 7 + (n % 2), "worker"]
    ids = { id: ("r#{n}" if n % 3 != 0), trace_id: ("t#{n}" if n % 4 != 0), span_id: "s#{n}" }
    capture.context(n, "C#{n % 3}", thread:, **ids).sample(["m#{n % 50}"], thread:)
    capture.statement("q#{n % 5}", thread:)
    capture.full("query", %w[sql], 1, { table: "b#{n % 7}" }, thread:)
    shared = ["C#{n % 3}", ids[:id] || n.to_s, ids[:trace_id], ids[:span_id], thread[1].to_s]
    [["m#{n % 50}", nil, nil, *shared], ["sql", "q#{n % 5}", "b#{n % 7}", *shared]]
  end
  write capture
  found = pprof("-traces").split(/^-+\+-+\n/).drop(1).map do |trace|
    labels = trace.scan(/^ *(\w+):  (\S+)/).to_h
    [trace.split.last, *labels.values_at(*%w[sql table request request_id trace_id span_id tid])]
  end
  assert expected.tally == found.tally, "#{(expected - found).first(3)} are missing"
end
