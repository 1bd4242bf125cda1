#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Weights, fields and notices, and what the formats make of wall, gc, raise and timed probes.
# cost: 1

require_relative "helper"

def waiting
  gc = Capture.frame("(garbage collection)", nil, 0, kind: "gc")
  [["running", nil, 200], ["running", nil, 50, gc], ["gvl", nil, 100], ["blocked", "lock", 40],
   ["blocked", "io", 600], ["preempted", nil, 10]]
    .each_with_object(Capture.new) do |(state, wait, ms, *inner), capture|
    fields = { state: word(state), wait: wait && word(wait) }
    capture.full("wall", ["main", *inner], ms * MS, fields)
  end
end

def traced(value)
  capture = Capture.new.full("probe", [], 1, { v: value })
  export(capture, "text", "--trace")[/ v=(.*)/, 1]
end

KTAP.test "the text of wall opens with the split" do
  assert_equal <<~TEXT, export(waiting, "text").lines.first(9).join
    wall: 6 samples, 1.00 s in all

      CPU         20.0%   200.0 ms  ######
      GC           5.0%    50.0 ms  ##
      GVL         10.0%   100.0 ms  ###
      locks        4.0%    40.0 ms  #
      I/O         60.0%   600.0 ms  ###################
      sleep        0.0%          0
      preempted    1.0%    10.0 ms  #
  TEXT
end

KTAP.test "a graph of wall weighs nanoseconds, and ends each wait in its state" do
  assert_equal({ "main" => 200, "main;(garbage collection)" => 50, "main;[GVL]" => 100,
                 "main;[locks]" => 40, "main;[I/O]" => 600, "main;[preempted]" => 10 }
                 .transform_values { _1 * MS }, folded(waiting))
  assert_includes export(waiting, "svg"), "<title>[I/O] (1 sample, 60.00%, 600.0 ms)"
end

KTAP.test "a renamed event is reported by its type" do
  capture = Capture.new.tap { _1.event("slow", %i[state], type: "wall") }
  capture.full("slow", [], 5, { state: word("gvl") })
  assert_match(/^  GVL +100.0%/, export(capture, "text"))
end

KTAP.test "gc has its cycles, a histogram of its pauses, and their reasons" do
  capture = Capture.new
  [[1, 7, false, 999_999], [1, 8, true, MS], [1, 8, true, (2 * MS) - 1], [2, 7, false, 6 * MS]]
    .each do |pid, cycle, major, ns|
    capture.full("gc", %w[main], ns, { cycle:, major:, reason: word("newobj") },
                 thread: [pid, 1, ""])
  end
  assert_equal <<~TEXT, export(capture, "text").lines.first(13).join
    gc: 4 pauses, 10.0 ms in all
    3 cycles: 2 minor, 1 major

        from       to     pauses       time
      500 us     1 ms          1    1000 us  ################
        1 ms     2 ms          2     3.0 ms  ################################
        2 ms     5 ms          0          0
        5 ms    10 ms          1     6.0 ms  ################
      mean 2.5 ms, longest 6.0 ms

      share       time     pauses  kind, reason
      70.0%     7.0 ms          2  minor, newobj
      30.0%     3.0 ms          2  major, newobj
  TEXT
end

KTAP.test "raise is ranked by class, and by the Ruby line that raised" do
  capture = Capture.new
  [["KeyError", 3, "a"], ["KeyError", 3, "b"], ["EOFError", 9, "end"], ["KeyError", 5, nil]]
    .each do |name, line, message|
    capture.full("raise", [Capture.frame("load", "app.rb", line), Capture.cfunc("Hash#fetch")], 1,
                 { class: word(name), message: })
  end
  assert_equal <<~TEXT, export(capture, "text").lines.first(10).join
    raise: 4 exceptions

      share      count  class
      75.0%          3  KeyError
      25.0%          1  EOFError

      share      count  class     site
      50.0%          2  KeyError  app.rb:3:in 'load'  "a" and others
      25.0%          1  EOFError  app.rb:9:in 'load'  "end"
      25.0%          1  KeyError  app.rb:5:in 'load'
  TEXT
end

KTAP.test "a probe with durations has a histogram, from no time to the most" do
  capture = Capture.new.tap { _1.event("uprobe:f", %i[duration], timed: true) }
  [0, 2**62].each { |ns| capture.full("uprobe:f", %w[main], ns, { duration: ns }) }
  assert_match(/ calls .*\n +0 us +1 us +1 (.*\n){28} +1000 s +1 /, export(capture, "text"))
end

KTAP.test "cpu with fields still counts samples, and weights never wrap" do
  assert_equal({ "a" => 1 }, folded(Capture.new.full("cpu", %w[a], Capture::PERIOD, { n: 1 })))
  capture = Capture.new.full("big", %w[a], 2**63).full("big", %w[a], 2**63).full("big", %w[b], 9)
  assert_equal({ "a" => (2**64) - 1 }, folded(capture))
end

KTAP.test "each kind of value has its JSON and its text" do
  [[nil, nil, "nil"], [true, true, "true"], [false, false, "false"], [0.5, 0.5, "0.5"],
   [-2**63, -2**63, (-2**63).to_s], [Float::NAN, "NaN", "NaN"], [:a, "a", ":a"],
   ["\"é\"\n\\", "\"é\"\n\\", '"\"é\"\n\\\\"'], [word("A::B"), "A::B", "A::B"],
   [Capture.object("User"), "#<User>", "#<User>"], [Capture.address(255), "0xff", "0xff"],
   [Capture::Value.new(6, "long", true), "long...", '"long"...'],
   [Capture.unreadable("jit"), { "unreadable" => "jit" }, "(unreadable: jit)"],
   [Capture::Value.new(40, "of a later release"), { "unreadable" => "" }, "(unreadable)"]]
    .each do |value, json, text|
    record = JSON.parse(export(Capture.new.full("probe", [], 7, { v: value }), "jsonl"))
    assert_equal [7, { "v" => json }, text], [record["weight"], record["fields"], traced(value)]
  end
end

KTAP.test "floats are spelled as Ruby spells them" do
  random = Random.new(3)
  floats = [0.0, -0.0, 1e15, 1e16, 1e-4, 1e-5, Float::MAX, 5e-324, -Float::INFINITY]
  floats += Array.new(500) { random.bytes(8).unpack1("D") }
  floats += Array.new(500) { random.rand(10.0**random.rand(-6..18)).round(random.rand(8)).to_f }
  capture = floats.each_with_object(Capture.new) { |v, each| each.full("probe", [], 1, { v: }) }
  spelled = export(capture, "text", "--trace").scan(/ v=(.*)/).flatten
  floats.zip(spelled) { |float, text| assert_equal float.to_s, text }
end

KTAP.test "a snapshot's threads say what they wait for, and its notices come last" do
  capture = Capture.new.full("snapshot", [], 1, { state: word("blocked"), waits_for: "a Mutex" })
  capture.notice("deadlock: 1, 2", event: "snapshot")
  path = capture.full("snapshot", [], 1, { state: word("running"), waits_for: nil }).save
  assert_equal <<~TEXT, export(path, "stacks")
    pid 412, tid 415, "main": blocked, waits for a Mutex
        (no Ruby frames)

    pid 412, tid 415, "main": running
        (no Ruby frames)

    note: deadlock: 1, 2
  TEXT
  result = report(path, "--format=jsonl")
  assert_equal [2, "rprofctl: deadlock: 1, 2\n"], [result.out.lines.size, result.err]
end

KTAP.test "a notice is told once, if its event is shown, and never as a line of jsonl" do
  capture = Capture.new.sample(%w[a], count: 2).notice("late").notice("late", event: "cpu")
  path = capture.notice("late").notice("other", event: "gc").save
  result = report(path, "-fjsonl", "-ecpu")
  assert_equal [2, "rprofctl: late\nrprofctl: cpu: late\n"], [result.out.lines.size, result.err]
  assert_equal ["late", "cpu: late"], export(path, "text", "-ecpu").scan(/^note: (.*)/).flatten
end

KTAP.test "a process shows its container" do
  capture = Capture.new.record(:process, 7, "puma", "3.4.1").record(:container, "0123456789abcdef")
  assert_match(/\Apid 7, container 0123456789ab, Ruby 3.4.1: puma$/, export(capture, "text"))
end
