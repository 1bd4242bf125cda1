# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "../lib/depot"

# The table of what a sample of Rails costs under YJIT; mixed into Tables.
#
# A fork of one warm process does the same laps of work with a session and without. The first lap
# is the warm-up, and the rest are the steady state.
module Requests
  # Each row's options, and the most that it should add to the row before it. No option turns a
  # JIT's lines off, so the first row has a module that is built without them.
  ROWS = { "no-lines" => [["--no-requests"]], "no-requests" => [["--no-requests"], 500],
           "default" => [[], 1500], "native" => [["--native"], 5000] }.freeze
  UNLINED = "#{File.dirname(Paths::MODULE)}/unlined/rprof.ko".freeze
  # Laps differ by some 400 instructions a sample, so the mean of these is good to about 100.
  LAPS = 20
  # Some 640 samples.
  LAP_ROUNDS = 50
  # Until then, names and stacks that are new make each lap cheaper than the last.
  WARM_ROUNDS = 5 * LAP_ROUNDS
  # In seconds. rprofctl drains the rings once a second, and a lap must pay for all of its samples.
  SETTLE = 2
  # Laps of no work. Some have a drain more than others.
  EMPTY_LAPS = 16
  # With the default options, which read lines and requests.
  MAX_COST = 9000

  # `cost` is in instructions.
  Lap = Struct.new(:cost, :samples) do
    def +(other) = Lap.new(cost + other.cost, samples + other.samples)

    def -(other) = Lap.new(cost - other.cost, samples - other.samples)

    def /(other) = Lap.new(cost.fdiv(other), samples.fdiv(other))

    def each_sample = cost.fdiv(samples)
  end

  def rails(only = nil)
    assert only.nil? || ROWS.key?(only), "the parts of rails are: #{ROWS.keys.join(' ')}"
    child = launch_depot
    heading "A sample of Rails under YJIT at #{Machine::RATE} Hz, in instructions",
            "options", "steady state", "its error", "samples", "once", "adds", "goals"
    baseline = in_fork(child) { laps(child) { 0 } }
    ROWS.slice(*only || ROWS.keys).reduce(nil) do |before, (name, (options, _))|
      laps = with_module_for(name) { in_fork(child) { sampled_laps(child, options) } }
      rails_row(name, baseline, before, *laps)
    end
  rescue KTAP::Skip => e
    puts "Rails is left out: #{e.message}"
  ensure
    GC.enable
  end

  private

  def with_module_for(name)
    return yield unless name == "no-lines"

    without_module do
      execute! "insmod", UNLINED
      yield.tap { execute! "rmmod", "rprof" }
    end
  end

  # A container sees only the workloads and the working directory. Addresses decide what collides
  # in rprof's tables, so they are the same in each run.
  def launch_depot
    FileUtils.cp(["#{__dir__}/depot.rb", "#{__dir__}/timed.rb"], ".")
    command = Depot.ruby.command("depot.rb", "#{Paths::WORKLOADS}/depot")
    at_fixed_addresses(command) { launch(*command) }.tap(&:gets)
  end

  # The block says how many samples there have been. This process's own GC must not count.
  def lap(child, rounds)
    before = yield
    GC.disable
    cost = instructions { timed(child, "rounds #{rounds}") && sleep(SETTLE) }
    GC.enable
    Lap.new(cost, yield - before)
  end

  # What a lap of no work takes is subtracted from each.
  def laps(child, &samples)
    all = [WARM_ROUNDS, *[LAP_ROUNDS] * LAPS].map { lap(child, _1, &samples) }
    empty = Array.new(EMPTY_LAPS) { lap(child, 0, &samples) }.reduce(:+) / EMPTY_LAPS
    all.map { _1 - empty }
  end

  # Returns the laps, and what starting and stopping took. A first session brings the tools' files
  # in from the host.
  def sampled_laps(child, options)
    pid = Processes.children(child.offspring).fetch(0)
    session(*options, "-p", child.offspring) { nil }
    id = nil
    start = instructions { id = start_session("-F", Machine::RATE, *options, "-p", pid) }
    [laps(child) { samples_taken }, start + instructions { rprofctl!("stop", id) }]
  end

  def samples_taken
    event = sessions.fetch(0).fetch("events").first
    assert event["lost"].values.sum.zero?, "samples were lost: #{event['lost']}"
    event["records"]
  end

  # The error is the standard error of the laps' mean, so work that only moves from one lap to the
  # next counts too. "once" is the start, the stop, and the warm-up beyond the steady state.
  # Returns what a sample costs.
  def rails_row(name, baseline, before, laps, ends)
    warm, *steady = laps.zip(baseline).map { |lap, plain| lap - plain }
    all = steady.reduce(:+)
    variance = steady.sum { (_1.each_sample - all.each_sample)**2 } / (LAPS - 1)
    row name, commas(all.each_sample), commas(Math.sqrt(variance / LAPS)), commas(all.samples),
        commas(ends + warm.cost - (warm.samples * all.each_sample)),
        *rails_verdicts(name, all.each_sample, before)
    all.each_sample
  end

  def rails_verdicts(name, cost, before)
    limit = ROWS.dig(name, 1)
    goals = [before && verdict("+#{commas(limit)}", cost - before <= limit),
             (verdict(commas(MAX_COST), cost <= MAX_COST) if name == "default")]
    [before && commas(cost - before), goals.compact.join(", ")]
  end
end
