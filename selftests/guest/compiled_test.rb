#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# method: sees the calls of code that YJIT has compiled, and those of methods that are written in C.
# kernels: 6.12
# cost: 70

require_relative "../lib/doings"

WARM = 120
CALLS = 60

# Mixed into every test.
module Compiled
  def start_calls(ruby, *options)
    need_module
    launch(*ruby.command(*options, workload("jit/calls"))).tap(&:gets)
  end

  def watching(name, *captures)
    ["-e", "method:#{name}", *captures.flat_map { ["--capture", "#{_1[/\w+/]}=#{_1}"] }]
  end

  # Warms the methods up, and gives for each the fields of the calls that follow.
  def warm_calls(child, captures)
    captures.each_key { order child, _1, WARM }
    events = events_of(child, *captures.flat_map { watching("Till##{_1}", "count", *_2) }) do
      captures.each_key { order child, _1, CALLS }
    end
    assert_equal "", notices
    captures.keys.map { |name| events["method:Till##{name}"].map { _1["fields"].values } }
  end

  def counts = (WARM...WARM + CALLS).to_a
end

KTAP::Context.include(Compiled)

%w[3.3 3.4 4.0].each do |series|
  KTAP.test "each compiled call is seen once, with its arguments, on #{series}" do
    child = start_calls(Ruby.stripped(series), "--yjit")
    rings, guarded = warm_calls(child, "ring" => %w[sku note], "guarded" => %w[@rate])
    assert_equal counts.map { [_1, %w[apple pear][_1 % 2], "note #{_1 % 3}"] }, rings
    assert_equal counts.map { [_1, 2] }, guarded

    optional, = warm_calls(child, "optional" => %w[sku])
    assert_equal counts, optional.map(&:first)
    given, defaulted = optional.partition { _1.first % 4 >= 2 }.map { _1.map(&:last).uniq }
    assert_equal ["a"], given
    assert defaulted.all? { _1 == "default" || _1.to_s.include?("not computed") }, defaulted.inspect

    [{ "constant" => [] }, { "exits" => [] }, { "made" => [] }].each do |methods|
      warm_calls(child, methods).each { assert_equal counts, _1.flatten }
    end
  end
end

KTAP.test "a method is followed as it is compiled, invalidated and compiled again" do
  child = start_calls(Ruby.stripped("3.4"), "--yjit")
  made = nil
  events = events_of(child, *watching("Till#constant", "count")) do
    3.times do |round|
      order child, "invalidate", 1 if round.positive?
      order child, "constant", "70 #{0.03 * KTAP::SLOWNESS}"
      made, = order(child, "constant", 1000)
    end
  end
  seen = fields(events["method:Till#constant"], "count").flatten
  read = seen.grep(Integer)
  note "#{seen.size} of #{made} calls, without #{([*0...made] - read).first(50)}"
  assert_equal read.uniq.sort, read, "calls, in order and once each"
  assert read.size >= 0.99 * made && seen.size <= made, "too few, or too many"
  assert_match(/YJIT compiled it anew in pid #{child.pid}/, notices)
  assert_equal 4, free_registers(child.pid)
end

KTAP.test "what stays out of reach gets a notice, and four methods are still accepted" do
  child = start_calls(Ruby.stripped("3.4"), "--yjit")
  names = %w[same ring guarded exits].each { order child, _1, WARM }
  events_of(child, *names.flat_map { watching("Till##{_1}") }) { order child, "ring", 1 }
  assert_match(/Till#same: a JIT may inline it/, notices)
  assert_match(/Till#ring: YJIT enters it in more ways than pid #{child.pid} has free/, notices)

  events_of(child, *watching("Till#ring")) do
    start_session(*(names - ["ring"]).flat_map { watching("Till##{_1}") }, "-p", child.pid,
                  "-o", "second.data").then { rprofctl! "stop", _1 }
  end
  assert_match(/Till#ring: another event needed a debug register/, notices)

  order child, "loops", WARM
  assert_equal({}, events_of(child, *watching("Till#loops")) { order child, "loops", 5 })
  assert_match(/Till#loops: it starts with a loop/, notices)

  child = start_calls(Ruby.conda("4.0"), "--zjit")
  order child, "ring", WARM
  events_of(child, *watching("Till#ring")) { order child, "ring", 1 }
  assert_match(/Till#ring: in pid #{child.pid}, its JIT is not YJIT.*not seen/, notices)
  assert_match(/JIT/, inspection(child.pid)["method"])
end

[[Ruby.debian], [Ruby.recent, "--yjit-call-threshold=2"]].each do |ruby, *options|
  KTAP.test "methods in C are seen with their arguments, and take no register, on #{ruby}" do
    child = start_calls(ruby, *options)
    watched = [watching("Regexp#match?", "$arg0", "$arg1", "$arg2"), watching("String#intern"),
               watching("String#ljust", "self", "$arg0"), watching("Array#size"),
               watching("String#center"), watching("Kernel#sleep", "$arg0"), "--slower-than=200ms"]
    events = events_of(child, *watched.flatten) do
      %w[matches pads twins naps].each { order child, _1, 8 }
      assert_equal 4, free_registers(child.pid) if Processor::WATCHPOINTS
    end
    assert_equal (0...8).map { [%w[apple pear][_1 % 2], _1 % 3, nil] },
                 fields(events["method:Regexp#match?"], "arg0", "arg1", "arg2")
    assert_equal (0...8).map { ["apple", _1] },
                 fields(events["method:String#ljust"], "self", "arg0")
    assert_equal(["String#intern"] * 4, events["method:String#intern"].map { labels(_1).first })
    assert_equal [[0.3]] * 2, fields(events["method:Kernel#sleep"], "arg0")
    assert events["method:Kernel#sleep"].all? { _1["weight"] >= 3e8 }, "the naps are too short"
    assert_match(/Array#size: the VM mostly does its work without calling it/, notices)
  end
end
