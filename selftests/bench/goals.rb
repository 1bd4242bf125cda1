# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "../lib/memory"
require_relative "heaps"

# The table of the goals and whether each is met, mixed into Tables.
module Goals
  include HeapCosts

  MAX_RATE = 10_000
  MIN_DELIVERED = 0.99
  MAX_NO_TARGET = 40
  MAX_SAMPLE_BYTES = 16
  MAX_KERNEL_KIB = 2048
  MAX_COLLECTOR_MB = 30
  # What still counts as flat, or as fixed.
  MAX_COLLECTOR_GROWTH = 0.10
  MAX_KERNEL_GROWTH = 0.02
  SELFTEST = "#{File.dirname(Paths::MODULE)}/kselftest/bench/overhead/overhead_test.rb".freeze
  # Of graphql's queries; the long run has ten times as many.
  SHORT_ROUNDS = 10

  # What a session holds at one moment. The sizes are in bytes, but the kernel's in KiB.
  Footprint = Struct.new(:records, :lost, :capture, :collector, :kernel)

  def goals(only = nil)
    heading "The goals", "what".ljust(44), "measured".rjust(22), "goal".rjust(30)
    parts = %w[samples rate probes memory heap]
    assert only.nil? || parts.include?(only), "the parts of goals are: #{parts.join(' ')}"
    (only ? [only] : parts).each { |part| send("#{part}_goals") }
  end

  private

  def goal(what, measured, limit, met) = row(what, measured, verdict(limit, met))

  def samples_goals
    Works::ALL.values.select(&:goal).each do |work|
      cost = own_cost(work).each_sample
      goal "a sample: #{work.name}", commas(cost), commas(work.goal), cost <= work.goal
    end
  end

  def cpu_time(pid) = File.read("/proc/#{pid}/schedstat").to_i

  # Ticks are due for the target's own time. Here the collector takes some of the same CPU.
  def rate_goals
    child = launch_bench("frames", 100)
    id = start_session("-F", MAX_RATE, "-p", child.pid)
    before = cpu_time(child.pid)
    run = timed(child, "rounds 20")
    due = (cpu_time(child.pid) - before) * MAX_RATE / 1e9
    lost = footprint.lost
    rprofctl!("stop", id)
    child.finish
    share = count_samples(run).first.samples / due
    goal "#{commas(MAX_RATE)} Hz under 100 frames", "#{percent(share, 1)}, #{lost} lost",
         "#{percent(MIN_DELIVERED)}, none lost", share >= MIN_DELIVERED && lost.zero?
  end

  # From the overhead selftest, which also says which kind of kprobe rprof's was.
  def probes_goals
    text = execute!(SELFTEST, "unmodified", "idle", "empty kprobe", "getpid() rprof, no target").out
    text = text.gsub(/(?<=\d),(?=\d)/, "")
    added = ->(name) { text.scan(/^# +#{name} +\d+ +[\d.]+ +([-+]\d+)/).map { _1[0].to_i } }
    kind = assert_match(/rprof's kprobe is (\S+)/, text)[1]
    more = added["rprof, no target"].first - added["empty kprobe, #{kind}"].first
    goal "a kprobe in no target, beyond an empty one", more, MAX_NO_TARGET, more <= MAX_NO_TARGET
    # The last is a context switch, whose cost drifts with the scheduler's own state.
    idle = added["module loaded and idle"][0..-2].max
    goal "module loaded, no session", idle, 0, idle.zero?
  end

  # rprofctl and its companions. Pages that they share count for each.
  def peak_of_all(pid)
    [pid, *Processes.children(pid)]
      .sum { File.read("/proc/#{_1}/status")[/^VmHWM:\s+(\d+)/, 1].to_i * 1024 }
  end

  def footprint
    session = sessions.first
    event = session.fetch("events").first
    peak = peak_of_all(session["collector"])
    Footprint.new(event["records"], event["lost"].values.sum, File.size(session["capture"]), peak,
                  kernel_kib(*Memory::ALLOCATORS))
  end

  # At the start of a session, and after so many rounds in all. The highest rate packs the most
  # samples into a run.
  def footprints(child, *rounds)
    timed(child, "rounds 2")
    rprofctl!("stop", start_session("-p", child.pid))
    before = kernel_kib(*Memory::ALLOCATORS)
    id = start_session("-F", MAX_RATE, "-p", child.pid)
    all = [0, 0, *rounds].each_cons(2).map do |done, wanted|
      timed(child, "rounds #{wanted - done}")
      footprint.tap { |now| now.kernel -= before }
    end
    rprofctl!("stop", id)
    child.finish
    all
  end

  def memory_goals
    start, short, middle, long =
      footprints(launch_bench("graphql"), *[1, 5, 10].map { _1 * SHORT_ROUNDS })
    capture_goal "100 frames", *footprints(launch_bench("frames", 100), 1, 3).drop(1)
    capture_goal "graphql", middle, long
    growth_goal "kernel memory with one CPU, KiB", [start.kernel, long.kernel],
                MAX_KERNEL_KIB, MAX_KERNEL_GROWTH
    growth_goal "collector, MB: #{commas(short.records)} and #{commas(long.records)} samples",
                [short, long].map { (_1.collector / 1e6).round(1) },
                MAX_COLLECTOR_MB, MAX_COLLECTOR_GROWTH
  end

  def capture_goal(work, from, to)
    bytes = (to.capture - from.capture).fdiv(to.records - from.records)
    goal "capture of #{work}, bytes a sample", bytes.round(1), MAX_SAMPLE_BYTES,
         bytes <= MAX_SAMPLE_BYTES
  end

  def growth_goal(what, (early, late), limit, growth)
    goal what, "#{early}, then #{late}", "#{limit}, within #{percent(growth)}",
         late <= limit && late <= early * (1 + growth)
  end
end
