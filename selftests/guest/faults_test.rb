#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Whatever befalls a session from outside, its target runs on and its counts add up.
#
# Records and losses must add up to the calls that the target itself counted. `make check-faults`
# runs this at full size.
# kernels: 6.12
# cpus: 4
# cost: 35

require_relative "../lib/load"

PPID = Load::PPID
COUNTED = Load::COUNTED
EVENTS = Load::EVENTS
ALLOC = %w[-e alloc -e free].freeze
CPUS = "/sys/devices/system/cpu"

# Mixed into every test.
module Faults
  def switch_cpu(number, on) = File.write("#{CPUS}/cpu#{number}/online", on ? "1" : "0")

  def await_exit(pid) = wait_until("its end") { [nil, "Z"].include?(process_state(pid)) }

  # The kprobe comes and goes between uprobes.
  def await_stage(record, stage)
    listed = -> { File.read("/sys/kernel/debug/kprobes/list").match?(/_sys_getppid(?!.*DISABLED)/) }
    wait_until("the kprobe", every: 0.001, &listed)
    wait_until("a capture") { File.exist?("rprof.data") } unless stage == :arming
    return unless stage == :disarming

    record.signal(:INT)
    wait_until("no kprobe", every: 0.001) { !listed.call }
  end

  def mount_small_disk(size)
    Dir.mkdir("disk")
    execute! "mount", "-t", "tmpfs", "-o", "size=#{size}", "none", "disk"
    defer { execute! "umount", "-l", "disk" }
  end
end

KTAP::Context.include(Faults)

KTAP.test "neither rmmod nor CPUs that come and go disturb a session", timeout: 900 do
  target = start_workload("hot")
  skip "needs 4 CPUs that can go offline" unless File.exist?("#{CPUS}/cpu3/online")
  defer { (1..3).each { switch_cpu(_1, true) } }
  switch_cpu 3, false
  start_session(*EVENTS, *ALLOC, "-p", target.pid)

  calls = hot(target) do
    assert_match(/in use/, execute("rmmod", "rprof").err)
    (Load::FULL ? 20 : 1).times do
      number = random.rand(1..2)
      pin target, number
      [false, true].each { switch_cpu number, _1 }
    end
  end

  # This one was not there when the session began.
  switch_cpu 3, true
  pin target, 3
  before = counters
  calls += hot(target) do
    wait_for_counters("ticks and objects on the new CPU") do |now|
      %w[cpu alloc].all? { now.dig(_1, "records") > before.dig(_1, "records") }
    end
  end
  switch_cpu 3, false
  assert_counts calls
end

KTAP.test "eight sessions on one process each count every call", timeout: 900 do
  target = start_workload("hot")
  # There are debug registers for one or two of alloc, and the others trap at every object.
  events = Load::FULL ? EVENTS + ALLOC : COUNTED.flat_map { ["-e", _1] }
  ids = Array.new(8) { start_session(*events, "-p", target.pid, "-o", "#{_1}.data") }

  calls = 0
  ids.shuffle(random:).each_slice(Load::FULL ? 1 : 7) do |leaving|
    calls += hot(target) { nil }
    sessions.each { |one| assert_counts calls, counters(one) }
    leaving.map { launch(Paths::RPROFCTL, "stop", _1) }.each { assert_equal 0, _1.finish.status }
  end
  assert_equal [[], 0], [armed(target.pid), module_users]
end

KTAP.test "a full ring and a full disk leave each hit of each probe in the capture's sums" do
  target = start_workload("hot")
  mount_small_disk "1m"
  module_patience 0
  start_session(*EVENTS, "-p", target.pid, "-o", "disk/it")
  collector = sessions.dig(0, "collector")
  pin target, 0
  calls = 0
  # A ring holds about 2,000 rounds.
  while_stopped(collector) { calls += hot(target) { sleep 0.2 } while calls < 3000 }
  assert(counters.values_at(*COUNTED).all? { _1.dig("lost", "ring_full").positive? }, "no overflow")

  while_stopped(collector) do
    execute "cp", "/dev/zero", "disk/filler"
    # At 6 bytes or more for a record, these overflow the file's last block.
    enough = calls + 300
    calls += hot(target) { nil } while calls < enough
  end
  await_exit collector
  assert_equal [], armed(target.pid)
  assert_match(/No space left.* holds [1-9]\d* records, and counts \d+ as lost/,
               rprofctl("status").err)

  COUNTED.each do |event|
    kept = captured(event, "disk/it")
    assert kept["the capture could not be written"].positive?, "#{event}: #{kept}"
    assert_equal calls, kept.values.sum, "#{event}: #{kept}"
  end
end

KTAP.test "a collector that is killed at any moment leaves nothing armed", timeout: 1800 do
  target = start_workload("hot")
  hot(target) do
    (Load::FULL ? 18 : 1).times do |round|
      record = launch(Paths::RPROFCTL, "record", *EVENTS, *ALLOC, "-p", target.pid)
      await_stage record, %i[disarming arming collecting][round % 3]
      sleep(random.rand(0.3)) if round >= 3
      record.signal(:KILL)
      record.finish

      wait_until("the module lets go") { module_users.zero? }
      assert_equal [], armed(target.pid)
      next unless File.exist?("rprof.data")

      captured PPID
      File.delete("rprof.data")
    end
  end
end

Load.full_test "unasked, a collector writes what it has, so that a kill loses none of it" do
  target = start_workload("hot")
  start_session "-e", PPID, "-p", target.pid
  collector = sessions.dig(0, "collector")
  calls = hot(target) { nil }
  # A copy without the session's id, or dump would ask the collector to write.
  wait_until("the calls in the file") do
    File.binwrite("copy", File.binread("rprof.data").tap { _1[12, 4] = "\0" * 4 })
    captured(PPID, "copy") == { records: calls }
  end
  Process.kill(:KILL, collector)
  await_exit collector
  assert_equal({ records: calls }, captured(PPID))
end

Load.full_test "a capture that reaches the limit on a file's size accounts for each hit" do
  target = start_workload("hot")
  module_patience 0
  start_session "-e", PPID, "-p", target.pid, rlimit_fsize: 10_000
  collector = sessions.dig(0, "collector")
  calls = 0
  while_stopped(collector) { calls += while_hot(target, "getppid") { nil } while calls < 2000 }
  await_exit collector

  kept = captured(PPID)
  assert_equal calls, kept.values.sum, kept.inspect
  # The counts go over the last 2,176 bytes.
  assert_includes 7800..10_000, File.size("rprof.data"), "the size of #{kept}"
  assert_match(/too large; it holds #{kept[:records]} records, .* #{calls - kept[:records]} as/,
               rprofctl("status").err)
end

KTAP.test "a collector that stays stopped loses its probes, and holds up no target" do
  target = start_workload("hot")
  start_session(*EVENTS, *ALLOC, "-c", 1, "-p", target.pid)
  collector = sessions.dig(0, "collector")
  calls = hot(target) { nil }

  while_stopped(collector) do
    module_patience 1
    # These fill the ring, for which alloc would wait.
    while_hot(target, "dives") { wait_until("no probes", every: 0.5) { armed(target.pid).empty? } }
  end
  await_exit collector
  assert_match(/removed the probes, as the collector was stopped/, rprofctl("status").err)
  assert captured(PPID).values.sum >= calls, "the capture ends too soon"
end

KTAP.test "a kprobe on what a handler calls is counted, and one on rprof itself is refused" do
  target = start_workload("hot")
  # Each record reads this clock once, and Ruby's own system calls never do.
  clock = "kprobe:ktime_get_mono_fast_ns"
  start_session(*[*COUNTED, clock].flat_map { ["-e", _1] }, "-p", target.pid)
  calls = hot(target) { nil }
  assert_counts calls, (events = counters)
  # The kernel itself skips the hits that come inside another kprobe.
  assert_equal [0, 3 * calls], [events.dig(clock, "records"), events.dig(clock, "lost", "nested")]
  assert events.dig(clock, "missed") >= calls, events[clock].inspect
  skipped = assert_match(/#{clock}: the kernel skipped \d+ hits.*/, rprofctl!("stop").err)[0]
  assert_match(/^note: #{skipped}$/, rprofctl!("dump", "-e", clock, "-f", "text").out)

  assert_refused rprofctl("start", "-e", "kprobe:rprof_hit_begin", "-p", target.pid, "-o", "own"),
                 1, /cannot probe its own code/
end

Load.full_test "kprobes in the scheduler, the fault path and locks harm nothing", timeout: 1800 do
  target = start_workload("hot")
  [%w[xa_load strnlen irq_work_queue unwind_next_frame], %w[_raw_spin_lock try_to_wake_up],
   %w[switch_mm_irqs_off schedule hrtimer_start_range_ns],
   %w[fixup_exception handle_mm_fault uprobe_notify_resume]].each do |symbols|
    probes = symbols.flat_map { ["-e", "kprobe:#{_1}"] }
    start_session(*EVENTS, *probes, *probes.last(2), "--as", "timed", "--slower-than", "1ns",
                  "--native", "-p", target.pid)
    assert_counts hot(target) { sleep 1 }
    rprofctl! "stop"
  end
end

Load.full_test "a kprobe under another process's page tables reads no stack" do
  target = start_workload("hot")
  # The target leaves its CPU to another process, and switch_ldt() follows the change of tables.
  [target, launch("sh", "-c", "while :; do :; done")].each { pin _1, 0 }
  start_session "-e", "kprobe:switch_ldt", "-p", target.pid
  hot(target) { wait_for_records 10 }
  assert_equal [["(unknown: memory not readable)"]], records.map { labels(_1) }.uniq
end
