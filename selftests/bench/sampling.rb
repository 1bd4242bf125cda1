# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "profilers"

# The tables of what a sample costs, for rprof alone and beside its peers; mixed into Tables.
#
# Every run is made by a new fork of one warm process, so all do the very same work, GCs included.
module Sampling
  # A workload's arguments, and the most that rprof's sample of it should cost.
  WORKS = { "10 frames" => [["frames", 10]], "100 frames" => [["frames", 100], 9000],
            "1,000 frames" => [["frames", 1000], 70_000], "graphql" => [["graphql"], 15_500],
            "liquid" => [["liquid"]], "asciidoctor" => [["asciidoctor"]] }.freeze
  OWN_WORKS = ["10 frames", "100 frames", "1,000 frames", "graphql"].freeze
  PEER_WORKS = ["100 frames", "graphql", "liquid", "asciidoctor"].freeze
  RATES = [100, 1000].freeze
  # In instructions, so two seconds.
  LENGTH = 2_000_000_000
  # rbspy's cost is far above the noise, and makes each run much longer.
  LENGTHS = { Profilers::Rprof => LENGTH, Profilers::Stackprof => LENGTH,
              Profilers::Rbspy => 200_000_000 }.freeze

  # A piece of work without a profiler. `noise` is how far two runs of it were apart.
  Baseline = Struct.new(:rounds, :elapsed, :noise)

  # `deferred` is what stopping took beyond stopping after no work.
  Cost = Struct.new(:baseline, :run, :deferred, :stop_noise) do
    def added = run.elapsed - baseline.elapsed + deferred

    def each_sample = added.fdiv(run.samples)

    def at_stop = deferred.fdiv(run.samples)

    def noise = (baseline.noise + stop_noise).fdiv(run.samples)

    def slowdown = added.fdiv(baseline.elapsed)

    def rate = run.samples * 1e9 / run.elapsed
  end

  def samples(only = nil)
    heading "rprof's sample at #{Machine::RATE} Hz, in instructions",
            "work", "cost", "of it at stop", "delivered", "goal"
    works(OWN_WORKS, only).each do |work|
      cost = own_cost(work)
      goal = WORKS.dig(work, 1)
      row work, commas(cost.each_sample), commas(cost.at_stop),
          percent(cost.rate / Machine::RATE, 1),
          goal && verdict(commas(goal), cost.each_sample <= goal)
    end
  end

  def musl
    heading "A sample of 100 frames on each C library, in instructions",
            "Ruby".ljust(20), "cost".rjust(8)
    [Ruby.debian, Ruby.musl("3.1", "shared")].each do |ruby|
      row ruby, commas(own_cost("100 frames", ruby).each_sample)
    end
  end

  def peers(only = nil)
    heading "Beside the peers: a sample in instructions, with all that stopping adds",
            "work", "tool", "Hz asked", "Hz reached", "cost", "of it at stop", "noise", "slowdown"
    tools = LENGTHS.keys
    tools.delete(Profilers::Rbspy) unless File.executable?(Profilers::Rbspy::PATH)
    works(PEER_WORKS, only).each { |work| peer_rows(work, tools) }
    puts "rbspy is left out: it needs micromamba on PATH" if tools.size < LENGTHS.size
  end

  private

  def works(names, only)
    names.select { |name| name.delete(",").split.first == (only || name.delete(",").split.first) }
         .tap { |found| assert found.any?, "no work is named #{only}; try 100 or graphql" }
  end

  def own_cost(work, ruby = Ruby.debian)
    child = launch_bench(*WORKS.dig(work, 0), ruby:)
    baseline = baseline(child, LENGTH, runs: 1)
    cost_of(Profilers::Rprof.new(self, child), Machine::RATE, baseline).tap { child.finish }
  end

  def peer_rows(work, tools)
    child = launch_bench(*WORKS.dig(work, 0))
    baselines = Hash.new { |known, length| known[length] = baseline(child, length, runs: 2) }
    RATES.product(tools) do |rate, type|
      tool = type.new(self, child)
      cost = cost_of(tool, rate, baselines[LENGTHS.fetch(type)])
      row work, tool.name, rate, cost.rate.round, commas(cost.each_sample),
          commas(cost.at_stop), commas(cost.noise), percent(cost.slowdown, 2)
    end
    child.finish
  end

  def in_fork(child)
    yield(tell(child, "fork")).tap { tell(child, "exit") }
  end

  def baseline(child, length, runs:)
    rounds = length.fdiv(timed(child, "rounds 2").elapsed / 2).round
    times = Array.new(runs) { in_fork(child) { timed(child, "rounds #{rounds}").elapsed } }
    Baseline.new(rounds, times.sum / runs, times.max - times.min)
  end

  # Returns the run, and the instructions that stopping took.
  def profile(tool, rate, rounds)
    in_fork(tool.child) do |pid|
      tool.start(pid, rate)
      [timed(tool.child, "rounds #{rounds}"), instructions { tool.stop }]
    end
  end

  # The first stop brings the tool's files in from the host.
  def cost_of(tool, rate, baseline)
    idle = Array.new(3) { profile(tool, rate, 0).last }.drop(1)
    run, stop = profile(tool, rate, baseline.rounds)
    run.samples = tool.samples(run)
    assert run.samples.positive?, "#{tool.name} took no sample"
    Cost.new(baseline, run, [stop - (idle.sum / 2), 0].max, idle.max - idle.min)
  end
end
