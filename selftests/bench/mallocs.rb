# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "../lib/empty_handlers"

# The tables of malloc, mixed into Tables.
module Mallocs
  include EmptyHandlers

  MAX_UNPICKED_COST = 200
  CALLS = 20_000
  OPTIONS = ["-e malloc", "-e malloc -e free"].freeze
  # What bench/blocks.rb is asked to do, under each of those.
  WORK = [{ malloc: "0,0", calloc: "1,0" }, { leak: "0,1", pair: "0,0", growth: "3,0" }].freeze
  ROUNDS = 50

  def malloc(only = nil)
    assert [nil, "traps", "rails"].include?(only), "the parts of malloc are: traps rails"
    malloc_traps unless only == "rails"
    malloc_on_rails unless only == "traps"
  end

  private

  def malloc_traps
    heading "What a hit of malloc that is not picked adds to its trap, under glibc",
            "hit               ", "instructions", "goal"
    child = launch_bench("blocks", "#{Paths::BUILD}/blocks.so", CALLS)
    empty = with_empty_handler { probed_times(child) }
    added = probed_times(child).to_h { |work, time| [work, (time - empty[work]).fdiv(CALLS)] }
    costs_of_hits(**added).each do |hit, cost|
      row hit, commas(cost), verdict(MAX_UNPICKED_COST, cost <= MAX_UNPICKED_COST)
    end
    child.kill
  end

  # A growth is two pairs and a realloc() with its return.
  def costs_of_hits(malloc:, calloc:, leak:, pair:, growth:)
    { "malloc()" => malloc, "calloc()" => calloc, "a return" => leak - malloc,
      "free()" => pair - leak, "realloc() and free" => growth - (2 * pair) - (leak - malloc) }
  end

  def probed_times(child)
    OPTIONS.zip(WORK).each_with_object({}) do |(options, works), times|
      session(*options.split, "-p", child.pid) do
        works.each do |work, way|
          tell(child, "way #{way}")
          times[work] = Array.new(2) { timed(child).elapsed }.min
        end
      end
    end
  end

  def malloc_on_rails
    child = launch_depot
    heading "Rails under YJIT and malloc, in instructions with the collector's",
            "options          ", "a round", "slowdown", "records"
    baseline = in_fork(child) { malloc_lap(child) { 0 } }
    OPTIONS.each do |options|
      lap = in_fork(child) { probed_lap(child, options) }
      row options, commas(lap.cost / ROUNDS), percent(lap.cost.fdiv(baseline.cost) - 1, 1),
          lap.samples
    end
  rescue KTAP::Skip => e
    puts "Rails is left out: #{e.message}"
  end

  def probed_lap(child, options)
    lap = nil
    session(*options.split, "-p", Processes.children(child.offspring).fetch(0)) do
      lap = malloc_lap(child) { samples_taken }
    end
    lap
  end

  # The first lap sends the names.
  def malloc_lap(child, &samples)
    _, steady, empty = [ROUNDS, ROUNDS, 0].map { lap(child, _1, &samples) }
    steady - empty
  end
end
