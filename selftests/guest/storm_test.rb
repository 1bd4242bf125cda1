#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Sessions come and go while their target makes threads, forks and execs, and it comes to no harm.
# kernels: 6.12
# cost: 40

require_relative "../lib/doings"

ADD = "method:Shop::Cart#add"
CYCLES = ENV["RPROF_MATRIX"] == "all" ? 40 : 3
# All four debug registers, so that a fork would fail if it inherited one too many.
EVENTS = ["wall", "gc", "raise", ADD, "method:Shop::Cart#price", "method:Shop::Cart.find"]
         .flat_map { ["-e", _1] } + %w[-e kprobe:do_nanosleep --slower-than 1us
                                       -e uprobe:rb_ensure --slower-than 1us]

KTAP.test "no fork fails, and afterwards each call is seen once", timeout: 900 do
  child = start_workload("doings")
  order child, "storms"
  CYCLES.times do
    start_session "-p", child.pid, *EVENTS
    Process.kill(:KILL, sessions.dig(0, "collector"))
    wait_until("the module lets go") { File.read("/sys/module/rprof/refcnt").to_i.zero? }
  end

  calm = nil
  events = events_of(child, *EVENTS) do
    assert_equal [0], order(child, "calm"), "children that failed"
    calm = clock
    %w[adds adds_in_thread adds_in_child].each { order child, _1, 5 }
  end
  assert_equal(60, events[ADD].count { _1["time_ns"] > calm })
  assert_equal 0, child.finish.status
end
