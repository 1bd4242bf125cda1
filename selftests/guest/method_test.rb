#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# method: finds its method as a call would, and says what it does not see.
# kernels: 6.12
# cost: 40

require_relative "../lib/doings"
require_relative "../lib/load"

ADD = "method:Shop::Cart#add"

def watching(*names) = names.flat_map { ["-e", "method:Shop::#{_1}"] }

KTAP.test "a name is resolved through modules, inheritance and singletons" do
  child = start_workload("doings")
  events = events_of(child, *watching("Cart#price", "Cart#inherited_one", "Cart#checkout",
                                      "Cart.find")) { order child, "others", 7 }
  tops = events.values.flatten.map { labels(_1).first }
  assert_equal({ "Shop::Priced#price" => 7, "Shop::Base#inherited_one" => 7,
                 "Shop::Audited#checkout" => 7, "Shop::Cart.find" => 7 }, tops.tally)
  assert_match(/defined by Shop::Base, so its calls on any receiver/, notices)
end

KTAP.test "of two methods made from one block only the named one counts, and a retry as in Ruby" do
  child = start_workload("doings", Ruby.conda("3.4"))
  calls = nil
  events = events_of(child, *watching("Cart#left", "Cart#flaky")) do
    order child, "others", 7
    calls = order(child, "retries", 3)
  end
  assert_equal [7, *calls], %w[left flaky].map { events["method:Shop::Cart##{_1}"].size }
end

KTAP.test "a name that cannot be watched is refused, with the nearest names" do
  child = start_workload("doings")
  { "Shop::Cart#ad" => /no method Shop::Cart#ad; the nearest names are add\b/,
    "Shop::Crat#add" => /no class or module Shop::Crat; the nearest names are Cart\b/,
    "Shop::Cart::Doings#now" => /no class or module Shop::Cart::Doings;/,
    "Shop::Cart#region" => /is an attribute/, "Kernel#send" => /run by the VM itself/,
    "RUBY_VERSION#size" => /no class or module/ }.each do |name, message|
    assert_refused rprofctl("record", "-p", child.pid, "-e", "method:#{name}"), 1, message
  end
  assert_refused rprofctl("record", "-p", child.pid, "-e", "method:add"), 2, /Shop::Cart#add/
  assert_refused rprofctl("record", "-p", child.pid, "-e", ADD, "--slower-than", "1ms"), 1, /wall/
  assert_refused rprofctl("record", "-p", child.pid, "-e", ADD, "--if", "$arg0"), 1,
                 /argument's name/
  assert_equal [], Dir.children("."), "files left"
end

KTAP.test "past four watchpoints, in one session or in several, the fifth is refused" do
  child = start_workload("doings")
  four = watching("Cart#price", "Cart#checkout", "Cart#left", "Cart.find")
  five = watching("Priced#price", "Audited#checkout", "Cart#left", "Cart.find", "Cart#add")
  assert_refused rprofctl("record", "-p", child.pid, *five), 1, /4 debug registers.*name fewer/

  events = events_of(child, *four) do
    assert_refused rprofctl("record", "-p", child.pid, "-e", ADD, "-o", "second.data"), 1,
                   /not seen in pid #{child.pid}.*debug registers/
    order child, "adds_in_child", 1
    order child, "others", 2
  end
  assert_equal 2, events["method:Shop::Cart.find"].size
end

# On one CPU a thread swaps its inherited watchpoints for those of another, and that one exits. From
# then on the kernel counts too few for it, and would accept a fifth and then warn.
KTAP.test "alloc and methods share four registers in a thread that inherited some" do
  child = start_workload("doings", Ruby.conda("3.4"))
  execute! "taskset", "-apc", "0", child.pid
  start_session(*watching("Cart#price", "Cart#left"), "-p", child.pid, "-o", "first.data")
  heir, = order(child, "moves_on")
  10.times { order child, "adds_in_thread" }

  start_session "-e", ADD, "-p", heir
  start_session "-e", "alloc", "-p", heir, "-o", "alloc.data"
  assert_refused rprofctl("record", "-d", 1, "-p", heir, *watching("Cart.find"), "-o", "no.data"),
                 1, /debug registers/
  order child, "adds", 2
  assert_equal 8, records.size
end

KTAP.test "events and sessions that watch the same thing each see all of it" do
  child = start_workload("doings")
  other = start_session("-p", child.pid, "-e", ADD, "-e", "gc", "-o", "other.data")
  id = start_session("-p", child.pid, "-e", "gc", "-e", ADD, "-e", ADD, "--as", "again")
  order child, "adds", 2
  order child, "collects"
  rprofctl! "stop", other
  order child, "adds", 1
  rprofctl! "stop", id

  counts = ["other.data", "rprof.data"].map do |capture|
    records(capture).select { _1["event"] != "gc" || _1["fields"]["reason"] == "method" }
                    .map { _1["event"] }.tally
  end
  assert_equal [{ ADD => 8, "gc" => 1 }, { ADD => 12, "again" => 12, "gc" => 1 }], counts
end

%w[before after].each do |order|
  KTAP.test "a session from #{order} a fork leaves no watchpoint but those that another needs" do
    parent = start_workload("hot")
    watch = ->(pid, file) { start_session("-e", "method:Hot#yields", "-p", pid, "-o", file) }
    first = watch[parent.pid, "first.data"] if order == "before"
    parent.puts "fork"
    child = Integer(parent.gets)
    first ||= watch[parent.pid, "first.data"]
    watch[child, "rprof.data"]
    assert_equal 3, free_registers(parent.pid)

    calls = while_hot(parent, "yields", "works") { rprofctl! "stop", first }
    assert_equal calls, accounted(counters["method:Hot#yields"])
    assert_equal [4, 3], [parent.pid, child].map { free_registers(_1) }
  end
end

KTAP.test "a redefinition is announced, and the new method is watched" do
  child = start_workload("doings")
  events = events_of(child, "-e", ADD) do
    order child, "adds", 1
    order child, "redefines"
    wait_until("the notice") { sessions.dig(0, "events", 0, "notices").any? }
    order child, "adds", 2
  end
  assert_match(/redefined in pid #{child.pid}.*not seen/, notices)
  assert_equal([4, 8], events[ADD].chunk { _1["frames"][0]["path"] }.map { _1.last.size })
end

KTAP.test "a command's method is watched once it is defined, and one that never is gets a word" do
  need_module
  child = launch(Paths::RPROFCTL, "record", "-e", ADD, "-e", "method:Shop::Cart#ad", "--",
                 *Ruby.debian.command(workload("doings"))).tap(&:gets)
  wait_until("the notice") { sessions.dig(0, "events", 0, "notices").any? }
  order child, "adds", 3
  # That takes a last look, which is too late once the process has ended.
  rprofctl! "stop"
  assert_match(/#ad: never found.*nearest names are add/, child.finish.err)
  assert_equal(12, records.count { _1["event"] == ADD })
end

# The kernel takes a watchpoint's trap in its own code as an NMI, and one in userspace as a task.
KTAP.test "a kprobe in the trap of a target's own watchpoint sees no call by an NMI" do
  child = start_workload("doings")
  traps = nil
  events = events_of(child, "-e", "kprobe:perf_bp_event") do
    traps = order(child, "writes_watched", 5)
  end
  assert_equal [10, 5], [*traps, events["kprobe:perf_bp_event"].size]
end
