#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# `rprofctl snapshot` prints every thread of a hung process, without the module.
# kernels: 6.1
# addresses: fixed
# cost: 45

require_relative "../lib/targets"

DEADLOCK = <<~RUBY
  def lock_both(first, second, turn)
    first.synchronize { turn.pop; second.lock }
  end
  a, b, turn = Mutex.new, Mutex.new, Queue.new
  threads = { "left" => [a, b], "right" => [b, a] }.map do |name, locks|
    Thread.new { Thread.current.name = name; lock_both(*locks, turn) }
  end
  Thread.pass until turn.num_waiting == 2
  2.times { turn << 1 }
  Thread.pass until threads.all? { |thread| thread.backtrace[0].end_with?("lock'") }
  $stdout.sync = true
  puts "hung"
  $stdin.read
RUBY

# Mixed into every test.
module Snapshots
  def snapshot(pid) = parse_jsonl(rprofctl!("snapshot", "-p", pid, "-f", "jsonl").out)
end

KTAP::Context.include(Snapshots)

def unloaded_test(name, &body) = KTAP.test(name) { without_module { instance_exec(&body) } }

unloaded_test("sleeping and running threads are exact") do
  assert_idle_threads_in_snapshot(Ruby.debian)
end

unloaded_test("deadlocked threads have their names and stacks, as text by default") do
  child = launch(*Ruby.debian.command("-e", DEADLOCK)).tap(&:gets)
  stacks = snapshot(child.pid).to_h { |thread| [thread["thread"], labels(thread).first(4)] }
  stuck = ["Thread::Mutex#lock", "block in Object#lock_both", "Thread::Mutex#synchronize",
           "Object#lock_both"]
  assert_equal({ "left" => stuck, "right" => stuck }, stacks.slice("left", "right"))

  text = rprofctl!("snapshot", "-p", child.pid).out
  %w[left right].each { |name| assert_match(/#{name}.*Mutex#lock.*Object#lock_both/m, text) }
end

unloaded_test("a stopped process is read, and stays stopped") do
  child = waiter(Ruby.debian)
  child.signal("STOP")
  wait_until("the process stops") { process_state(child.pid) == "T" }
  assert_equal(["<main>"], snapshot(child.pid).map { |thread| labels(thread).last })
  assert_equal "T", process_state(child.pid)
end

# Before 3.3 a forked child's main thread still holds the tid of its parent.
%w[2.7 3.1 3.2 3.4].each do |version|
  unloaded_test("a forked child's thread has its own tid on #{version}") do
    parent = waiter(Ruby.stripped(version), 1).tap(&:gets)
    pid = parent.offspring
    assert_equal [[pid, pid]], snapshot(pid).map { _1.values_at("pid", "tid") }
  end
end

unloaded_test("the threads of every Ractor are shown, parked ones too") do
  child = launch(*Ruby.stripped("3.4").command("-W0", "-e", <<~RUBY)).tap(&:gets)
    def parked(n) = (Ractor.yield(n); sleep)
    Array.new(3) { |n| Ractor.new(n) { parked(_1) } }.each(&:take)
    $stdout.sync = true
    puts "ready"
    sleep
  RUBY
  assert_equal(3, snapshot(child.pid).count { labels(_1).include?("Object#parked") })
end
