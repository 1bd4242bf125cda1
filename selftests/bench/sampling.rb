# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "profilers"
require_relative "works"

# The tables of what a sample costs, for rprof alone and beside its peers; mixed into Tables.
#
# Every run is made by a new fork of one warm process, so all do the very same work, GCs included.
module Sampling
  # A piece of work without a profiler.
  Baseline = Struct.new(:warm_rounds, :rounds, :elapsed)

  # `deferred` is what stopping took beyond stopping after no work.
  Cost = Struct.new(:baseline, :run, :deferred) do
    def added = run.elapsed - baseline.elapsed + deferred

    def each_sample = added.fdiv(run.samples)

    def at_stop = deferred.fdiv(run.samples)

    def slowdown = added.fdiv(baseline.elapsed)

    def rate = run.samples * 1e9 / run.elapsed
  end

  def samples(only = nil)
    sampling_heading "rprof's sample"
    works(Works::OWN, only).each { |work| sampling_row(work, "rprof", own_cost(work), work.goal) }
  end

  def peers(only = nil)
    sampling_heading "A sample beside the peers'"
    peers = [Profilers::Stackprof, Profilers::Rbspy].select(&:installed?)
    works(Works::BESIDE_PEERS, only).each do |work|
      sampling_row(work, "rprof", own_cost(work), work.goal)
      peers.each { |type| peer_row(type, type.fit(work)) }
    end
    puts "rbspy is left out: it needs micromamba on PATH" unless Profilers::Rbspy.installed?
  end

  def musl
    heading "A sample of 100 frames on each C library, in instructions",
            "Ruby".ljust(20), "cost".rjust(8)
    [Ruby.debian, Ruby.musl("3.1", "shared")].each do |ruby|
      row ruby, commas(own_cost(Works::ALL["100"].dup.tap { _1.ruby = ruby }).each_sample)
    end
  end

  private

  def works(keys, only)
    assert only.nil? || keys.include?(only), "the parts are: #{keys.join(' ')}"
    Works::ALL.values_at(*only || keys)
  end

  def sampling_heading(title)
    heading "#{title}, in instructions, with all that stopping adds",
            "work".ljust(Works::NAME_WIDTH), "tool", "Hz reached", "samples", "cost",
            "of it at stop", "slowdown", "goal".rjust(14)
  end

  def sampling_row(work, tool, cost, goal = nil)
    row work.name, tool, cost.rate.round, commas(cost.run.samples), commas(cost.each_sample),
        commas(cost.at_stop), percent(cost.slowdown, 2),
        goal && verdict(commas(goal), cost.each_sample <= goal)
  end

  def own_cost(work) = cost_of(Profilers::Rprof, work)

  # A peer always samples wall time, so two of rprof's rows can be one of its own.
  def peer_row(type, work)
    @peer_costs ||= {}
    cost = @peer_costs[[type, *work.to_h.except(:name, :goal, :event)]] ||= cost_of(type, work)
    sampling_row(work, type.label, cost)
  end

  def in_fork(child)
    yield(tell(child, "fork")).tap { tell(child, "exit") }
  end

  # One process for each program and Ruby, and the instructions in one of its rounds. Its first
  # forks leave objects behind, which can cost the later ones a GC more.
  def warm_process(work)
    (@warm_processes ||= {})[[work.program, work.ruby]] ||= begin
      child = launch_bench(*work.program, ruby: work.ruby)
      round = timed(child, "rounds 2").elapsed / 2
      2.times { in_fork(child) { timed(child, "rounds 0") } }
      [child, round]
    end
  end

  def baseline(child, round, work)
    warm_rounds, rounds = [work.warm_up, work.duration].map { _1.fdiv(round).round }
    (@baselines ||= {})[[child, warm_rounds, rounds]] ||= in_fork(child) do
      timed(child, "rounds #{warm_rounds}")
      Baseline.new(warm_rounds, rounds, undisturbed { timed(child, "rounds #{rounds}") }.elapsed)
    end
  end

  # Returns the run, and the instructions that stopping took.
  def profile(tool, warm_rounds, rounds)
    in_fork(tool.child) do |pid|
      tool.start(pid)
      timed(tool.child, "rounds #{warm_rounds}")
      tool.catch_up if warm_rounds.positive?
      undisturbed { [timed(tool.child, "rounds #{rounds}"), tool.finish] }
    end
  end

  # The first stop brings the tool's files in from the host.
  def cost_of(type, work)
    child, round = warm_process(work)
    baseline = baseline(child, round, work)
    tool = type.new(self, child, work)
    idle = Array.new(3) { profile(tool, 0, 0).last }.drop(1)
    run, stop = profile(tool, baseline.warm_rounds, baseline.rounds)
    run.samples = tool.samples(run)
    assert run.samples.positive?, "#{type.label} took no sample"
    Cost.new(baseline, run, [stop - (idle.sum / 2), 0].max)
  end
end
