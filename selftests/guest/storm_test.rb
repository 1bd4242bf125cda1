#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Sessions come and go while their target makes threads, forks and execs, and it comes to no harm.
#
# `make check-storm` runs RPROF_CYCLES sessions (1,000), and reloads the module after every fifth.
# vmalloc and per-CPU memory may grow by less than 1 MiB, and each kmalloc cache by less than one
# object for two sessions.
# kernels: 6.12
# cpus: 4
# cost: 50

require_relative "../lib/doings"
require_relative "../lib/load"
require_relative "../lib/memory"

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

SESSIONS = Integer(ENV.fetch("RPROF_CYCLES", Load::FULL ? 1000 : 2))
SESSIONS_PER_LOAD = [SESSIONS, 5].min
# Each session takes some of these; any three fit the debug registers.
CHOICES = ["-e cpu --native", "-e wall", "-e gc", "-e raise", "-e #{ADD} --if quantity>0",
           "-e alloc -e free", "-e kprobe:do_exit", "-e kprobe:kernel_clone --slower-than 1us",
           "-e uprobe:rb_ensure --slower-than 1us"].map(&:split).freeze
# Under the buffers that one session has on one CPU.
MAX_GROWTH_KIB = 1024

# Mixed into every test.
module Storm
  def cycle(child, choices)
    target = random.rand(4).zero? ? ["-a"] : ["-p", child.pid]
    rprofctl! "start", *target, *choices.flatten
    sleep(random.rand(0.2))
    rprofctl! "stop"
  end

  def in_storm(child)
    order child, "storms"
    yield
    assert_equal [0], order(child, "calm"), "children that failed"
  end

  def cycles(child, count)
    (1..count).each do |number|
      cycle child, CHOICES.sample(3, random:)
      without_module { nil } if (number % SESSIONS_PER_LOAD).zero?
      note "after #{number}: #{holdings}" if (number % 100).zero?
    end
  end

  # Slabs swing by more than a few sessions could leak, so only a long run looks at them.
  def holdings
    { "vmalloc KiB" => kernel_kib("VmallocUsed"),
      **(Load::FULL ? { "percpu KiB" => kernel_kib("Percpu"), **kmalloc_objects } : {}) }
  end

  # Much is freed only after a grace period, or by a work item.
  def assert_no_growth(before)
    growth = nil
    wait_until("flat memory", every: 1) do
      growth = holdings.to_h { |what, now| [what, now - before.fetch(what)] }
      growth.all? { |what, by| by < (what.end_with?("KiB") ? MAX_GROWTH_KIB : SESSIONS / 2) }
    end
  ensure
    note "growth: #{growth&.reject { |_, by| by.zero? }}"
  end
end

KTAP::Context.include(Storm)

KTAP.test "#{SESSIONS} sessions and #{SESSIONS / SESSIONS_PER_LOAD} loads in a storm leak nothing",
          timeout: 600 + (60 * SESSIONS) do
  child = start_workload("doings")
  # The kernel keeps some memory for each file that is opened for the first time.
  in_storm(child) { CHOICES.each_slice(3) { cycle child, _1 } && cycles(child, 10) } if Load::FULL
  before = holdings
  in_storm(child) { cycles child, SESSIONS }
  assert_no_growth before
  assert_equal 0, child.finish.status
end
