#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A page that is resident is read, whatever the kernel is doing with it, and stays where it is.
# kernels: 5.10 6.1 newest
# guest: -s
# cost: 60

require_relative "../lib/load"
require_relative "../lib/weights"

SAMPLES = 3000
MAX_UNKNOWN = 0.001
MEMORY = "/sys/devices/system/memory"
MOTTO = "never read by Ruby. never"

# Mixed into every test.
module Nodes
  # Returns the child, and the address of its motto.
  def start_server(ruby, *args)
    need_module
    child = launch("taskset", "-c", 0, *ruby.command(workload("server")), *args)
    [child, Integer(child.gets)]
  end

  def scans(child) = Integer(File.read("/proc/#{child.pid}/sched")[/numa_scan_seq +: +(\d+)/, 1])

  # After this, each page that it does not touch is inaccessible.
  def wait_for_scans(child)
    from = scans(child)
    wait_until("two whole scans") { scans(child) >= from + 2 }
  end

  def pointer(string) = [string].pack("P").unpack1("Q")

  # By the page's frame, as move_pages(2) does not report an inaccessible one.
  def node_of(child, address)
    entry = File.binread("/proc/#{child.pid}/pagemap", 8, address / 4096 * 8).unpack1("Q")
    return unless entry[63] == 1

    block = entry[0, 55] * 4096 / File.read("#{MEMORY}/block_size_bytes").hex
    Integer(Dir["#{MEMORY}/memory#{block}/node*"].first[-1])
  end

  # With migrate_pages(2), until the block ends.
  def while_migrating(child)
    mover = fork do
      masks = [[1].pack("Q"), [2].pack("Q")]
      call = Processor::CALLS[:migrate_pages]
      loop { syscall(call, child.pid, 64, *masks.reverse!.map { pointer(_1) }) && sleep(0.02) }
    end
    yield
  ensure
    Process.kill(:KILL, mover)
    Process.wait(mover)
  end

  def vmstat(name) = Integer(File.read("/proc/vmstat")[/^#{name} (\d+)/, 1])

  def assert_known(event, label)
    stacks = weights_of(event)
    unknown = stacks.select { |stack, _| stack.include?("(unknown") }
    assert weight_in(stacks, label).positive?, "#{event} never met #{label}"
    assert unknown.values.sum < stacks.values.sum * MAX_UNKNOWN, "#{event}: #{unknown}"
  end
end

KTAP::Context.include(Nodes)

# The kernels share the Rubies.
ruby = %w[5.10 6.1].include?(ENV.fetch("RPROF_SERIES", nil)) ? Ruby.debian : Ruby.conda("3.4")

KTAP.test "every event and expression reads what NUMA balancing hides, on #{ruby}" do
  child, = start_server(ruby, "huge")
  wait_until("a huge page") { File.read("/proc/#{child.pid}/smaps_rollup")[/AnonHuge.*: +[1-9]/] }
  wait_for_scans child
  start_session "-p", child.pid, "-e", "cpu", "-F", Workloads::EVEN_RATE, "-e", "wall",
                "-e", "alloc", "-e", "gc", "-e", "raise", "--capture", "motto=@motto",
                "-e", "method:Server#check", "--if", '@motto.start_with?("never")',
                "-e", "uprobe:rb_make_exception", "--slower-than", "1ns"
  pin child, 1
  wait_for_counters("enough samples") { _1.dig("cpu", "records") >= SAMPLES }
  assert_equal [0], counters.values.map { _1["unreadable"] }.uniq, "unreadable values"
  rprofctl! "stop"

  %w[cpu wall alloc gc].each { assert_known _1, "Server#serve" }
  %w[raise method:Server#check uprobe:rb_make_exception].each { assert_known _1, "Server#check" }
end

KTAP.test "stacks are whole while all of a process's pages migrate, on #{ruby}" do
  child, = start_server(ruby, "huge")
  start_session "-p", child.pid, "-F", Workloads::EVEN_RATE
  before = vmstat("pgmigrate_success")
  while_migrating(child) do
    wait_for_records SAMPLES
    wait_until("many pages move") { vmstat("pgmigrate_success") > before + 10_000 }
  end
  rprofctl! "stop"
  assert_known "cpu", "Server#serve"
end

KTAP.test "a page that only rprof reads stays on its node, on #{ruby}" do
  child, address = start_server(ruby)
  pin child, 1
  wait_for_scans child
  before = wait_until("the page") { node_of(child, address) }
  start_session "-p", child.pid, "-e", "raise", "--capture", "motto=@motto"
  2.times { wait_for_scans child }
  rprofctl! "stop"

  assert_equal [MOTTO], records.map { _1.dig("fields", "motto")[0, MOTTO.size] }.uniq
  assert_equal [0, 0], [before, wait_until("the page") { node_of(child, address) }]
  # A thread scans in proportion to its CPU time, so the reader is kept busy.
  wait_until("a read by the target itself moves it", every: 0) do
    child.puts
    child.gets && node_of(child, address) == 1
  end
end
