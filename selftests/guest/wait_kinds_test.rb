#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# wall gives a wait the same kind on every Ruby, also that of a fiber or of an M:N thread, and says
# no more of a process than is true.
# kernels: 6.1
# addresses: fixed
# cost: 25

require_relative "../lib/doings"

# Mixed into every test.
module Resolvers
  # Runs a command whose only name server is its own, in a network that has nothing else.
  def with_own_resolver(command)
    File.write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    ["unshare", "--mount", "--net", "sh", "-ec",
     'mount --bind resolv.conf /etc/resolv.conf; busybox ip link set lo up; exec "$@"', "sh",
     *command]
  end
end

KTAP::Context.include(Resolvers)

Ruby.versions(%w[3.1 4.0]).each do |version|
  KTAP.test "each wait has its own kind on #{version}" do
    need_module
    command = Ruby.stripped(version).command("-W0", workload("wait_kinds"), "dns")
    child = launch(*with_own_resolver(command)).tap(&:gets)
    start_session "-p", child.pid, "-e", "wall", "--if", "$pid == #{child.pid}"
    child.puts
    count = Integer(child.gets)

    # A thread may be named after it has begun to wait.
    names = wait_until("the threads rest") do
      threads = parse_jsonl(rprofctl!("snapshot", "-p", child.pid, "-f", "jsonl").out)
      threads.to_h { _1.values_at("tid", "thread") } if threads.all? { _1.dig("fields", "wait") }
    end
    waits = records_with('"state":"blocked"').sort_by { _1["time_ns"] }
    kinds = waits.to_h { [names[_1["tid"]], _1.dig("fields", "wait")] }.except(nil)
    assert_equal count, kinds.size
    assert_equal({}, kinds.reject { |name, kind| name.start_with?("#{kind} ") })
  end
end

KTAP.test "a program that spawns gets no notice, and has nothing parked" do
  need_module
  rprofctl! "record", "-e", "wall", "--", *Ruby.stripped("4.0").command(workload("spawner"), 8)
  assert_equal "", notices
  assert_equal ["wall"], rprofctl!("dump").out.scan(/^(\w+): .* samples/).flatten
end

# Mixed into every test; see workloads/parking.rb.
module Parking
  WAITS = %w[io_read lock_mutex sleep_condition sleep_queue].freeze

  def parker(ruby, *args, env: {})
    launch(*ruby.command("-W0", workload("parking"), *args), env:).tap(&:gets)
  end

  # Returns when all were still parked, and the child's own times of each wait.
  def release_round(child)
    [clock, JSON.parse(child.tap(&:puts).gets)].tap { child.gets }
  end

  # The stretches of time that each method has in the event parked, but for those of the GVL.
  def parked_stretches(records, pid)
    own = records.select { _1["pid"] == pid && _1.dig("fields", "state") == "blocked" }
    own.group_by { labels(_1).join(" ")[/Round#((io|lock|sleep)_\w+)/, 1] }.to_h do |name, waits|
      assert_equal [name.to_s[/[a-z]+/]], waits.map { _1.dig("fields", "wait") }.uniq, name if name
      [name, waits.map { (_1["time_ns"] - _1["weight"])..._1["time_ns"] }]
    end
  end

  # Each wait has a record that spans the instant `held`, within the child's own times.
  def assert_round(stretches, held, times)
    times.each do |name, (from, to)|
      inside = stretches.fetch(name, []).select { (from..to).cover?(_1) }
      assert inside.any? { name == "sleep_nap" || _1.cover?(held) },
             "#{name} waited from #{from} over #{held} to #{to}, not #{stretches[name]}"
    end
  end

  def probed?(pid)
    library = Ruby.library(pid)
    base = File.read("/proc/#{pid}/maps")[/^\h+(?=-.*#{library})/].hex
    offset = execute!("nm", "-D", library).out[/^\h+(?= T coroutine_transfer$)/].hex
    File.binread("/proc/#{pid}/mem", 4, base + offset).start_with?(Processor::BREAKPOINT)
  end
end

KTAP::Context.include(Parking)

Ruby.versions(%w[3.1 4.0], %w[3.2 3.3 3.4]).each do |version|
  KTAP.test "parked fibers and M:N threads have their waits in an event apart, on #{version}" do
    need_module
    ruby = Ruby.stripped(version)
    children = [parker(ruby), late = parker(ruby, "late")]
    m_n = { "RUBY_MN_THREADS" => "1" }
    children << parker(ruby, "threads", env: m_n) unless ruby.before?("3.3")
    began = clock
    start_session "-p", children.map(&:pid).join(","), "-e", "wall"
    assert_equal [true, false], children.first(2).map { probed?(_1.pid) }, "breakpoints"
    late.tap(&:puts).gets
    wait_until("the late scheduler's fibers are seen", every: 0.3) do
      parked_stretches(records_with('"event":"parked"'), late.pid).size == Parking::WAITS.size
    end

    # The first round was parked before the probe was there, and the third is when the session ends.
    rounds = children.to_h { |child| [child, Array.new(2) { release_round(child) }] }
    ending = clock
    rprofctl! "stop"
    ended = clock

    parked, wall = records.partition { _1["event"] == "parked" }
    rounds.each do |child, each|
      stretches = parked_stretches(parked, child.pid)
      each.each { |held, times| assert_round(stretches, held, times) }
      assert_equal Parking::WAITS, stretches.select { _2.any? { |it| it.cover?(ending) } }.keys.sort
      main = wall.select { _1["tid"] == child.pid }.sum { _1["weight"] }
      assert main <= ended - began, "a thread has #{main} ns of #{ended - began}"
    end
    assert_match(/started during the session/, notices)
  end
end
