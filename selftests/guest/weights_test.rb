#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Time goes to the code that spent it, whatever the program's rhythm, and wall holds up no CPU.
# In this guest a nanosecond is an instruction, so every time is known beforehand.
# kernels: 6.12
# guest: -i
# cost: 40

require_relative "../lib/doings"
require_relative "../lib/weights"

RATE = 2000
PERIOD_US = 1_000_000 / RATE
TICKS = 1500
# Five standard deviations of a share near a third among that many independent ticks.
TOLERANCE = 0.06
# Instructions for which wall may hold up a switch.
MAX_DELAY = 300_000

# Mixed into every test.
module Rhythms
  def record_rhythm(*command)
    child = start_workload("rhythms")
    start_session "-p", child.pid, "-F", RATE, "-e", "cpu", "-e", "wall",
                  "--if", 'state == "running"'
    order child, command.join(" "), ""
    rprofctl! "stop"
  end

  # The work before this still runs there, for the detectors to see.
  def need_a_plain_kernel
    skip "this kernel's own work outweighs the program's, so no time is known" if KTAP::DEBUG_KERNEL
  end

  # `shares` are of the time of TICKS ticks.
  def assert_shares(shares)
    need_a_plain_kernel
    { "cpu" => TICKS, "wall" => TICKS * PERIOD_US * 1000 }.each do |event, whole|
      stacks = weights_of(event)
      shares.each do |label, share|
        got = weight_in(stacks, "Rhythms##{label}").fdiv(whole)
        assert (got - share).abs <= TOLERANCE, "#{event}: #{label} has #{got}, not #{share}"
      end
    end
  end

  # From the child's reading of the clock to ours, which takes one switch away from the child.
  def delay(child)
    child.puts
    before = Integer(child.gets)
    clock - before
  end

  def delays(child, how)
    Array.new(5) do
      child.puts how
      delay(child).tap { child.puts "up" }
    end
  end
end

KTAP::Context.include(Rhythms)

{ "the ticks' period" => 1, "four periods" => 4, "half a period" => 0.5 }.each do |name, periods|
  KTAP.test "work that repeats after #{name} gets its share" do
    record_rhythm "beats", (TICKS / periods).round, (PERIOD_US * periods).round
    assert_shares "quarter" => 0.25, "rest" => 0.75
    ticks = weight_in(weights_of("cpu"), "Rhythms#beats")
    assert (ticks - TICKS).abs <= TICKS / 50, "#{ticks} ticks, not #{TICKS}"
  end
end

{ "in_threads" => [1.5, 0.6], "in_forks" => [3], "in_bursts" => [1.5] }.each do |how, lengths|
  lengths.each do |periods|
    KTAP.test "requests of #{periods} periods #{how} are divided rightly" do
      record_rhythm how, (TICKS / periods).round, (PERIOD_US * periods / 3).round
      assert_shares(%w[first second third].to_h { [_1, 1.0 / 3] })
    end
  end
end

{ "again" => 8000, "new" => 900 }.each do |how, depth|
  KTAP.test "#{depth} frames #{how} delay no switch, and their waits have them all" do
    child = start_workload("deep_sleeper")
    plain = delays(child, "#{depth} #{how}").max
    start_session "-p", child.pid, "-e", "wall", "-F", 1
    sampled = delays(child, "#{depth} #{how}").min
    note "a switch takes #{plain} instructions, and #{sampled} under wall"

    # One wait that ends, and one that is still under way at the stop.
    child.puts "#{depth} #{how}"
    2.times { delay(child) && sleep(0.5) }
    rprofctl! "stop"
    waits = weights_of("wall").select { |stack, _| stack.match?(/answer;IO#gets|too many/) }
    whole = waits.select { |stack, _| stack.scan(/(?:again|step\d+);/).size == depth }
    assert_equal waits.size, whole.size, "stacks of waits that are whole"
    assert whole.values.sum >= 1e9, "the waits weigh #{whole.values.sum}"
    need_a_plain_kernel
    assert sampled < plain + MAX_DELAY, "#{sampled - plain} instructions more"
  end
end
