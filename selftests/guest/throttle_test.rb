#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A probe that takes too much of a CPU skips hits, counts each of them, and says why.
# kernels: 6.1
# cpus: 4
# cost: 20

require_relative "../lib/load"

# Under this many frames a handler takes most of the target's time, however fast the machine is.
DEPTH = 1000
PPID = Load::PPID

def throttled?(counts) = counts.dig("lost", "throttled").positive?

# The guest's CPUs take turns on one thread, so a busy collector would halve the handlers' share.
def wait_for_throttling(*events)
  collector = sessions.dig(0, "collector")
  wait_until("throttling of #{events.join(' and ')}") do
    while_stopped(collector) { sleep 2.5 }
    counters.values_at(*events).all? { throttled?(_1) }
  end
end

KTAP.test "a probe that takes over half of a CPU is throttled, and no hit goes uncounted" do
  target = start_workload("hot")
  start_session "-e", PPID, "-p", target.pid, throttle: true
  calls = while_hot(target, "getppid", depth: DEPTH) do
    wait_for_throttling PPID
  end
  counts = counters[PPID]
  assert_equal calls, accounted(counts), "status: #{counts}"
  notice = assert_match(/\Athrottled, as it took (\d+)% .*--max-overhead 100/, counts["notices"][0])
  assert notice[1].to_i > 50, "throttled too soon: #{notice}"
  assert_match(/lost \d+ records.*throttled, as/m, rprofctl!("stop").err)

  kept = captured(PPID)
  assert_equal [calls, counts["records"], counts.dig("lost", "throttled")],
               [kept.values.sum, kept[:records], kept["it was throttled"]]
  assert_match(/lost .*throttled.*throttled, as it took/m, rprofctl!("dump").out)
end

KTAP.test "probes that starve a thread together are throttled, though none takes half of a CPU" do
  target = start_workload("hot")
  # One call fires both, so each takes as much as the other.
  probes = [PPID, "kprobe:__task_pid_nr_ns"]
  ticked = start_workload("hot")
  start_session(*probes.flat_map { ["-e", _1] }, "-e", "cpu", "--if", "$pid == #{ticked.pid}",
                "-F", 300, "-p", "#{target.pid},#{ticked.pid}", throttle: true)
  calls = while_hot(target, "getppid", depth: 4 * DEPTH) do
    wait_for_throttling(*probes)
    # These ticks take more than they would get of the half that the events now share.
    while_hot(ticked, "works", depth: 7 * DEPTH) { sleep 3 }
  end

  all = counters
  assert_equal calls, accounted(all[PPID])
  assert_match(/\Athrottled, as the session took .*--max-overhead 100/, all.dig(PPID, "notices", 0))
  assert !throttled?(all["cpu"]), "-F is exempt: #{all['cpu']}"
end

KTAP.test "wall's switches are throttled, though -F is given" do
  targets = Array.new(2) { start_workload("hot").tap { pin _1, 0 } }
  start_session "-e", "wall", "-F", 10, "-p", targets.map(&:pid).join(","), throttle: true
  targets.each { _1.puts "#{7 * DEPTH} passes" }
  wait_for_throttling "wall"
  assert_match(/\Athrottled, as it took/, counters.dig("wall", "notices", 0))
end

KTAP.test "a budget holds for every kind of probe, and a skip parts no call from its return" do
  target = start_workload("hot")
  start_session "--max-overhead", 30, "-e", "raise", "-e", "method:Hot#yields", "-p", target.pid,
                *["uprobe:rb_yield", PPID].flat_map { ["-e", _1, "--slower-than", "1ns"] }
  calls = while_hot(target, "raises", "yields", "getppid", "works", depth: DEPTH) do
    wait_for_counters("throttling of all") { |all| all.values.all? { throttled?(_1) } }
  end

  # A call whose return met a full ring is unfinished, and not lost.
  counters.each_value do |counts|
    untimed = calls - accounted(counts)
    assert untimed.zero? || (untimed.positive? && counts.dig("lost", "ring_full").positive?),
           "#{calls} calls: #{counts}"
    assert_match(/raise --max-overhead from 30/, counts["notices"].first)
  end
end

Load.full_test "-F and -c are exempt, but not from a budget" do
  target = start_workload("hot")
  events = %W[-e alloc -c 1 -e cpu -F 10000 -p #{target.pid}]
  while_hot(target, "allocates", "works", depth: DEPTH) do
    start_session(*events, throttle: true)
    wait_until("three seconds", every: 0.5) { sessions.dig(0, "elapsed_ns") > 3e9 }
    assert_equal([], counters.values.select { throttled?(_1) })
    rprofctl! "stop"

    start_session(*events, "--max-overhead", 5)
    wait_for_counters("throttling of both") { |all| all.values.all? { throttled?(_1) } }
  end
end

Load.full_test "the throttle lets go once the probe has calmed down" do
  target = start_workload("hot")
  start_session "-e", PPID, "-p", target.pid, throttle: true
  while_hot(target, "getppid", depth: DEPTH) { wait_for_counters("it") { throttled?(_1[PPID]) } }

  wait_until("a burst that loses nothing", every: 2) do
    before = counters.dig(PPID, "records")
    calls = while_hot(target, "getppid", depth: DEPTH) { sleep 0.3 }
    counters.dig(PPID, "records") == before + calls
  end
end

Load.full_test "--max-overhead 100 never throttles" do
  target = start_workload("hot")
  start_session "-e", PPID, "-p", target.pid, "--max-overhead", 100
  while_hot(target, "getppid", depth: DEPTH) { sleep 5 }
  assert !throttled?(counters[PPID]), counters.inspect
end
