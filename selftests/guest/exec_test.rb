#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# An exec gives a process its debug registers back, whether or not the kernel sees to that.
# kernels: 5.10 newest
# cost: 15

require_relative "../lib/doings"

ADD = "method:Shop::Cart#add"
TWO = ["-e", "gc", "-e", ADD].freeze
FOUR = [*TWO, "-e", "method:Shop::Cart#price", "-e", "method:Shop::Cart.find"].freeze

# A parent and a child with the same events may swap them, and the kernel's count of the child's
# registers is then the parent's. A dummy event that is not inherited rules that out.
def start_parent
  start_workload("doings").tap do |parent|
    attr = [1, 72, 9].pack("LLQx56")
    open = Processor::CALLS[:perf_event_open]
    dummy = IO.new(syscall(open, [attr].pack("P").unpack1("Q"), parent.pid, -1, -1, 0))
    defer { dummy.close }
  end
end

KTAP.test "a child that runs another program loses its watchpoints, and its parent no call" do
  child = start_parent
  rounds = 0
  events = events_of(child, *TWO) do
    other, = order(child, "spawns")
    defer { Process.kill(:KILL, other) }
    wait_until("the child is free") do
      rounds += order(child, "adds", 1).first
      free_registers(other) == 4
    end
    assert_equal 2, free_registers(child.pid)
    order child, "adds", 1
  end
  assert_equal 4 * (rounds + 1), events[ADD].size
  assert !notices.include?("blind"), notices
end

KTAP.test "the report tells of the moment in which a parent lacked its watchpoints" do
  child = start_parent
  kept = false
  events_of(child, *FOUR) do
    plain, = order(child, "spawns")
    defer { Process.kill(:KILL, plain) }
    wait_until("the child has become sleep") { File.read("/proc/#{plain}/comm") == "sleep\n" }
    kept = free_registers(plain).zero?
    before = sessions.dig(0, "events", 0, "records")
    ruby, = order(child, "spawns_collector")
    defer { Process.kill(:KILL, ruby) }
    wait_until("the new Ruby is watched") { sessions.dig(0, "events", 0, "records") > before + 4 }
    assert_equal 4, free_registers(plain)
  end
  assert_equal kept, notices.include?("#{ADD}: was blind for a moment")
end

KTAP.test "a Ruby that execs itself is watched anew, with all four registers" do
  child = start_workload("doings")
  since = nil
  events = events_of(child, *FOUR) do
    2.times do
      child.puts "restarts 0"
      assert_equal "ready", child.gets
      before = sessions.dig(0, "events", 1, "records")
      wait_until("a call is seen") do
        order(child, "adds", 1) && sessions.dig(0, "events", 1, "records") > before
      end
    end
    since = clock
    order child, "adds", 5
  end
  assert_equal(20, events[ADD].count { _1["time_ns"] > since })
  assert_equal [], sessions
  assert_equal 4, free_registers(child.pid)
end
