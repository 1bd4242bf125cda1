#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What parallel_test.rb runs in each guest.

require_relative "../../lib/doings"
require_relative "../../lib/load"

SECONDS = Integer(ENV.fetch("RPROF_SECONDS"))
ADD = "method:Shop::Cart#add"
# Sessions share the watchpoints of gc and of the method, and the breakpoints of the uprobes.
CHOICES = ["-e cpu -F 500 --native", "-e wall", "-e gc", "-e raise", "-e #{ADD} --if quantity>0",
           "-e alloc -c 64 -e free", "-e kprobe:do_exit", "-e uprobe:libc:execve",
           "-e kprobe:kernel_clone --slower-than 1us",
           "-e uprobe:rb_ensure --slower-than 1us"].map(&:split).freeze
TRACING = "/sys/kernel/tracing"

# Mixed into every test.
module Races
  # Two Rubies make threads, fork and exec, and each of `count` threads calls the block in a loop.
  def in_storms(count)
    children = Array.new(2) { launch(*Ruby.debian.command(workload("doings"))).tap(&:gets) }
    children.each { order _1, "storms" }
    deadline = clock + (SECONDS * 1_000_000_000)
    threads = Array.new(count) do |number|
      Thread.new(Random.new(Load::SEED + number)) do |dice|
        (1..).find { yield(children, dice, number).then { clock > deadline } }
      end
    end
    note "#{threads.sum(&:value)} rounds"
    children.each { assert_equal [0], order(_1, "calm"), "children that failed" }
  end

  # A session that runs out, is stopped or is killed, perhaps while it is still arming.
  def one_session(children, dice, number)
    target = dice.rand(4).zero? ? ["-a"] : ["-p", children.sample(random: dice).pid]
    tool = launch(Paths::RPROFCTL, "record", Rprofctl::UNTHROTTLED, "-o", "#{number}.data",
                  "-d", "1s", *target, *CHOICES.sample(3, random: dice).flatten)
    signal = [nil, nil, :INT, :KILL].sample(random: dice)
    sleep(dice.rand(3.0)) && tool.signal(signal) if signal
    result = tool.finish
    assert signal || result.status.zero? || result.err.include?("debug register"), result.to_s
  end

  def assert_each_call_seen(child)
    events = events_of(child, "-e", ADD, "-e", "raise") do
      %w[adds adds_in_thread adds_in_child raises].each { order child, _1, 5 }
    end
    assert_equal [60, 15], events.values_at(ADD, "raise").map(&:size)
  end
end

KTAP::Context.include(Races)

KTAP.test "sessions race each other and their targets", timeout: 200 + (2 * SECONDS) do
  children = in_storms(3) { |*args| one_session(*args) }
  wait_until("the module lets go") { module_users.zero? }
  children.each do |child|
    assert_equal [4, []], [free_registers(child.pid), armed(child.pid)], "what is left behind"
    assert_each_call_seen child
  end
  without_module { nil }
end

KTAP.test "the kernel's own probes come and go", timeout: 200 + (2 * SECONDS) do
  File.write("#{TRACING}/kprobe_events", "p:exit do_exit\nr:clone kernel_clone\n")
  events = %w[kprobes/exit kprobes/clone sched/sched_switch sched/sched_process_fork]
  in_storms(1) do |_, dice|
    File.write("#{TRACING}/events/#{events.sample(random: dice)}/enable", dice.rand(2))
  end
end
