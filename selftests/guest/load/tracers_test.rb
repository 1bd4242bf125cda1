#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# perf and bpftrace probe the same points as a session, and each of the three sees every call.

require_relative "../../lib/load"

KERNEL_FUNCTION = Load::PPID.delete_prefix("kprobe:")
# perf's cache would link to libruby, which on the guest's overlay makes it another file.
PERF_PROBE = %w[perf --buildid-dir /dev/null probe].freeze

# Mixed into every test.
module Tracers
  # Each of these starts a tracer, and returns a lambda that ends it and gives its two counts.
  def perf(target)
    execute!(*PERF_PROBE, "--add", "both:kernel=#{KERNEL_FUNCTION}")
    execute!(*PERF_PROBE, "--exec", Ruby.library(target.pid), "--add", "both:user=rb_yield")
    # The command starts once the counters are open.
    stat = launch("perf", "stat", "-x,", "-e", "both:kernel,both:user", "-p", target.pid, "--",
                  "sh", "-c", "echo ready; cat")
    assert_equal "ready", stat.gets
    lambda do
      counts = stat.finish.err.scan(/^(\d+),,both:/).flatten.map(&:to_i)
      execute!(*PERF_PROBE, "--del", "both:*")
      counts
    end
  end

  # Probes are attached from last to first, so the interval's is the last.
  def bpftrace(target)
    tracer = launch("bpftrace", "-q", "-B", "none", "-e", <<~SCRIPT)
      interval:ms:500 /!@said/ { printf("ready\\n"); @said = 1; }
      kprobe:#{KERNEL_FUNCTION} /pid == #{target.pid}/ { @kernel = count(); }
      uprobe:#{Ruby.library(target.pid)}:rb_yield /pid == #{target.pid}/ { @user = count(); }
    SCRIPT
    assert_equal "ready", tracer.gets
    lambda do
      tracer.signal(:INT)
      tracer.finish.out.scan(/^@(?:kernel|user): (\d+)/).flatten.map(&:to_i)
    end
  end
end

KTAP::Context.include(Tracers)

%w[perf bpftrace].each do |tool|
  KTAP.test "#{tool} comes and goes during a session", timeout: 900 do
    target = start_workload("hot")
    start_session(*Load::EVENTS, "-p", target.pid)
    finish = send(tool, target)
    shared = hot(target) { sleep 1 }
    assert_equal [shared, shared], finish.call, "#{tool}'s counts"
    assert_counts shared + hot(target) { nil }
  end

  KTAP.test "a session comes and goes under #{tool}", timeout: 900 do
    target = start_workload("hot")
    finish = send(tool, target)
    start_session(*Load::EVENTS, "-p", target.pid)
    shared = hot(target) { sleep 1 }
    assert_counts shared
    rprofctl! "stop"
    assert_equal [shared + hot(target) { nil }] * 2, finish.call, "#{tool}'s counts"
  end
end
