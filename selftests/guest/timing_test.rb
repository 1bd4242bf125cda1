#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --slower-than keeps what lasts that long, dump counts waits under way, and trace prints at once.
# kernels: 6.1
# addresses: fixed
# cost: 45

require_relative "../lib/doings"

NAP_MS = 1000
# Far from both lengths of nap. A stalled CPU lengthens a call, and it shortens a wait whose
# deadline has been set.
THRESHOLD_MS = NAP_MS / 2
THRESHOLD = ["--slower-than", "#{THRESHOLD_MS}ms"].freeze

def durations(records) = records.map { _1.dig("fields", "duration") }

KTAP.test "only the slow calls and waits are kept, each with its duration and its stack" do
  child = start_workload("doings")
  took = nil
  events = events_of(child, "-e", "uprobe:rb_ensure", *THRESHOLD, "-e", "kprobe:do_sys_poll",
                     *THRESHOLD, "--if", 'within("Doings#naps")', "-e", "wall", *THRESHOLD, "--if",
                     'wait == "sleep"', "-e", "gc", "--slower-than", "1h") do
    order child, "collects", 1
    took = -clock + (order(child, "naps", NAP_MS) && clock)
  end
  assert_equal [], events["gc"]
  { "uprobe:rb_ensure" => "Thread::Mutex#synchronize", "kprobe:do_sys_poll" => "Kernel#sleep",
    "wall" => "Kernel#sleep" }.each do |event, top|
    slow = events[event].select { labels(_1).include?("Doings#naps") && labels(_1).first == top }
    assert_equal 3, slow.size, "slow records of #{event}"
    assert_equal slow.map { _1["weight"] }, durations(slow)
    least = event.start_with?("uprobe") ? NAP_MS : THRESHOLD_MS
    assert durations(slow).min >= least * 1e6 && total(slow) <= took, "#{event}: #{slow}"
  end
end

KTAP.test "calls in fibers that take turns are timed, and one that raises is counted" do
  child = start_workload("doings", Ruby.conda("3.4"))
  events = events_of(child, "-e", "uprobe:rb_ensure", *THRESHOLD,
                     "--if", '$depth < 4 || within("Doings#rescued")') do
    order child, "naps_in_fibers", NAP_MS
  end
  assert_equal(2, events["uprobe:rb_ensure"].count { labels(_1).first.end_with?("#synchronize") })
  assert_match(/\d+ calls could not be timed/, notices)
  assert_equal 0, child.finish.status
end

KTAP.test "a dump counts the threads that are still asleep, and the report opens with the split" do
  child = start_workload("doings")
  order child, "idles"
  start_session "-p", child.pid, "-e", "wall"
  from = clock
  sleep 0.3
  asleep = clock - from
  assert total(records.select { _1["thread"] == "idle lock" }) >= asleep, "the wait so far"
  assert_match(%r{CPU.*GC.*GVL.*locks.*I/O.*sleep}mi, rprofctl!("dump").out[0, 1200])
end

KTAP.test "with -d, each thread's time is the duration" do
  child = start_workload("doings")
  order child, "idles"
  rprofctl! "record", "-p", child.pid, "-e", "wall", "-d", "500ms"
  sums = records.group_by { _1["tid"] }.values.map { total(_1) }
  assert_equal([true] * 4, sums.map { _1.between?(4.9e8, 5.1e8) }, "within 2%: #{sums}")
end

KTAP.test "trace prints each event while the session runs, and leaves no file" do
  need_watchpoints
  child = start_workload("doings")
  trace = launch(Paths::RPROFCTL, "trace", Rprofctl::UNTHROTTLED, "-p", child.pid, "-f", "jsonl",
                 "-e", "raise", "--if", 'class != "EOFError"', "-e", "method:Shop::Cart#add",
                 "--if", 'quantity > 100 && @region == "eu"', "--capture", "sku=item.@sku")
  wait_until("the session") { sessions.any? }
  order child, "raises", 1
  assert_equal(%w[Shop::OutOfStock ArgumentError],
               Array.new(2) { JSON.parse(trace.gets).dig("fields", "class") })
  order child, "adds", 102
  assert_equal([{ "sku" => "sku-101" }] * 2, Array.new(2) { JSON.parse(trace.gets)["fields"] })

  trace.signal("INT")
  assert_equal ["", "", 0], trace.finish.to_a
  assert_equal [], Dir.children(".")
end

KTAP.test "trace ends when its reader has had enough" do
  need_module
  child = launch(*Ruby.debian.command("-e", "puts; $stdout.flush; loop { GC.start }")).tap(&:gets)
  result = execute!("sh", "-c", '"$0" trace -e gc -p "$1" | head -n 1', Paths::RPROFCTL, child.pid)
  assert_match(/gc.*reason.method/, result.out)
  assert_equal [], sessions
end
