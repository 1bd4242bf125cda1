# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What the tests of load and faults share.

require_relative "harness"

# Mixed into every test.
module Load
  # selftests/guest/load/run runs every test at its full size.
  FULL = ENV["RPROF_LOAD"] == "full"
  SEED = Integer(ENV.fetch("RPROF_SEED", "1"))
  PPID = Processor.kprobe("getppid")
  # Each fires once in a round of #hot, and each comes by another mechanism.
  COUNTED = [PPID, "uprobe:rb_yield", "raise", "method:Hot#yields"].freeze
  EVENTS = [*COUNTED, "cpu", "wall", "gc"].flat_map { ["-e", _1] }.freeze

  def self.full_test(...) = (KTAP.test(...) if FULL)

  # Keeps workloads/hot.rb at these calls during the block, and returns how many rounds it made.
  def while_hot(target, *calls, depth: 0)
    target.puts [depth, *calls].join(" ")
    yield
    target.puts
    Integer(target.gets)
  end

  def hot(target, depth: 0, &block)
    while_hot(target, "getppid", "yields", "raises", "allocates", depth:, &block)
  end

  def random = @random ||= Random.new(SEED)

  def pin(target, cpus) = execute!("taskset", "-apc", cpus, target.pid)

  # A session's counters, by event.
  def counters(session = sessions.fetch(0)) = session["events"].to_h { [_1["event"], _1] }

  def wait_for_counters(what) = wait_until(what, every: 0.3) { yield counters }

  def accounted(counts) = counts["records"] + counts["lost"].values.sum

  def assert_counts(calls, events = counters)
    assert_equal COUNTED.to_h { [_1, calls] }, COUNTED.to_h { [_1, accounted(events[_1])] }
  end

  # What a capture holds of an event that weighs 1: its records, and its losses by reason.
  def captured(event, file = "rprof.data")
    lines = rprofctl!("dump", file, "-e", event, "-f", "folded").out.lines
    lines.each_with_object(Hash.new(0)) do |line, sums|
      sums[line[/\A\(lost: (.*)\) \d+$/, 1] || :records] += Integer(line[/\d+$/])
    end
  end

  def module_users = Integer(File.read("/sys/module/rprof/refcnt"))
end

KTAP::Context.include(Load)
