#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# start, status, dump and stop work together, and a session leaves nothing behind in the kernel.
# kernels: 6.12
# addresses: fixed
# cost: 65

require_relative "../lib/harness"

PPID = Processor.kprobe("getppid")

Ruby.both.each do |ruby|
  KTAP.test "dump during a session has everything so far, and stop the rest, on #{ruby}" do
    target = start_workload("calls", ruby)
    start_session "-e", PPID, "-p", target.pid
    make_calls target, "getppid", 1
    assert_equal 1, records.size
    make_calls target, "getppid", 40
    assert_equal 41, records.size
    make_calls target, "getppid", 9
    rprofctl! "stop"
    make_calls target, "getppid", 5

    times = records.map { |record| record["time_ns"] }
    assert_equal 50, times.size, "records after stop"
    assert_equal times.sort, times, "time order"
  end

  KTAP.test "start, stop and dump give a flame graph and folded stacks on #{ruby}" do
    start_session "-F", Workloads::RATE, "-p", start_workload("shares", ruby).pid
    wait_for_records 100
    rprofctl! "stop"
    rprofctl! "dump", "-o", "flame.svg"

    assert_match %r{<svg.*Shares#seventy.*</svg>}m, File.read("flame.svg")
    assert_match(/^<main>.*;Shares#seventy\S* \d+$/, rprofctl!("dump", "-f", "folded").out)
  end

  KTAP.test "the target is never stopped or signalled on #{ruby}" do
    target = start_workload("calls", ruby)
    trace = watch_signals(target.pid)
    start_session "-F", Workloads::RATE, *Probes::EVERY_KIND, "-p", target.pid
    %w[yield getppid].each { |name| make_calls target, name, 500 }
    assert_equal 3, records.map { |record| record["event"] }.uniq.size, "kinds of event"
    rprofctl! "stop"
    assert_equal [], File.readlines(trace).grep_v(/\A#/)

    target.signal :STOP
    wait_until("the trace shows a real stop") { File.read(trace).match?(/sig=19.*prev_state=T/m) }
  end
end

# Has the kernel trace each signal sent to `pid`, and each time it stops, for ptrace too.
def watch_signals(pid)
  instance = "/sys/kernel/tracing/instances/rprof-test"
  Dir.mkdir(instance)
  defer { Dir.rmdir(instance) }
  { "signal/signal_generate" => "pid == #{pid}",
    "sched/sched_switch" => "prev_pid == #{pid} && prev_state & 12" }.each do |event, filter|
    File.write("#{instance}/events/#{event}/filter", filter)
    File.write("#{instance}/events/#{event}/enable", "1")
  end
  "#{instance}/trace"
end

KTAP.test "status shows the session, its target and its counters" do
  target = start_workload("calls")
  id = start_session("-e", PPID, "-p", target.pid)
  make_calls target, "getppid", 25

  status = JSON.parse(rprofctl!("status", "--json").out)
  assert_equal ["loaded", 1], [status["module"], status["sessions"].size]
  session = status["sessions"].first
  assert_equal [id, File.realpath("rprof.data")], session.values_at("id", "capture")
  assert_equal [{ "pid" => target.pid, "state" => "attached", "ruby" => RUBY_VERSION }],
               session["targets"]
  assert_equal [{ "event" => PPID, "records" => 25, "missed" => 0,
                  "unreadable" => 0, "unfinished" => 0, "notices" => [],
                  "lost" => { "ring_full" => 0, "nested" => 0, "throttled" => 0 } }],
               session["events"]
  [/\b#{target.pid}\b/, /#{PPID}.*\b25\b/].each { |re| assert_match re, rprofctl!("status").out }

  rprofctl! "stop"
  assert_equal [], sessions
end

KTAP.test "two sessions on one target count apart, and stop needs an id among several" do
  target = start_workload("calls")
  ids = %w[a b].map { |name| start_session "-e", "uprobe:rb_yield", "-p", target.pid, "-o", name }
  make_calls target, "yield", 20
  refused = rprofctl("stop")
  assert_match(/\Arprofctl: .*stop.*\n\z/, refused.err)
  assert refused.status.positive? && sessions.size == 2, "a bare stop must stop neither"

  rprofctl! "stop", ids.first
  make_calls target, "yield", 10
  rprofctl! "stop"
  assert_equal [20, 30], [records("a").size, records("b").size]
end

KTAP.test "stop disarms every probe" do
  target = start_workload("calls")
  start_session(*Probes::EVERY_KIND, "-p", target.pid)
  assert_equal %i[cpu kprobe uprobe], armed(target.pid)
  rprofctl! "stop"
  assert_equal [], armed(target.pid)
end

KTAP.test "a killed collector leaves no probe, no session and a readable capture" do
  target = start_workload("calls")
  start_session(*Probes::EVERY_KIND, "-p", target.pid)
  make_calls target, "yield", 10
  assert_equal 10, records("-e", "uprobe:rb_yield").size
  assert_equal %i[cpu kprobe uprobe], armed(target.pid)

  Process.kill(:KILL, sessions.first["collector"])
  wait_until("the probes go") { armed(target.pid).empty? }
  assert_equal [], sessions
  make_calls target, "yield", 10
  assert_equal 10, records("-e", "uprobe:rb_yield").size
  start_session "-p", target.pid
end

KTAP.test "when the ring overflows, records and losses add up to the calls" do
  # A record takes more than 16 bytes, so these overflow a ring of 1 MiB on either of two CPUs.
  calls = 140_000
  target = start_workload("calls")
  module_patience 0
  start_session "-e", PPID, "-p", target.pid
  collector = sessions.first["collector"]
  while_stopped(collector) { make_calls target, "getppid", calls }
  counters = sessions.first["events"].first
  lost = counters["lost"].values.sum
  assert counters["lost"]["ring_full"].positive?, "the ring did not overflow: #{counters}"
  assert_equal calls, counters["records"] + lost, "status: #{counters}"
  rprofctl! "stop"

  losses, kept = rprofctl!("dump", "-f", "jsonl").out.lines.partition { _1.include?('"lost"') }
  assert_equal lost, parse_jsonl(losses.join).sum { |record| record["weight"] }, "lost in jsonl"
  assert_equal calls - lost, kept.size, "records in jsonl"
  assert_match(/\blost\b/, rprofctl!("dump").out)
end

KTAP.test "the module unloads after its sessions, and works when loaded again" do
  target = start_workload("calls")
  2.times do
    start_session(*Probes::EVERY_KIND, "-p", target.pid)
    make_calls target, "yield", 10
    rprofctl! "stop"
    without_module { make_calls target, "yield", 10 }
    assert_equal 10, records("-e", "uprobe:rb_yield").size
  end
end
