# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "machine"

# What the tables of samples measure, each under the name of its part.
module Works
  # In instructions.
  SECOND = 1_000_000_000
  DEFAULT_RATE = 99

  # `program` is a workload and its arguments. `warm_up` is in the session, but is not counted.
  # `goal` is the most that rprof's sample should cost.
  Work = Struct.new(:name, :program, :goal, :ruby, :event, :rate, :warm_up, :duration,
                    keyword_init: true)

  def self.work(name, *program, **rest)
    Work.new(name:, program:, ruby: Ruby.debian, event: "cpu", rate: Machine::RATE, warm_up: 0,
             duration: 2 * SECOND, **rest)
  end

  ANEW = { ruby: Ruby.conda("3.4"), duration: SECOND / 2 }.freeze
  ALL = {
    "10" => work("10 frames", "frames", 10),
    "100" => work("100 frames", "frames", 100, goal: 4800),
    "1000" => work("1,000 frames", "frames", 1000, goal: 22_000),
    "graphql" => work("graphql, names seen", "graphql", goal: 6000, warm_up: 6 * SECOND),
    "anew" => work("graphql on 3.4, names anew", "graphql", goal: 7400, **ANEW),
    "wall" => work("the same with wall", "graphql", goal: 9000, event: "wall", **ANEW),
    "default" => work("graphql at #{DEFAULT_RATE} Hz", "graphql",
                      goal: 10_000, rate: DEFAULT_RATE, duration: 15 * SECOND),
    "liquid" => work("liquid", "liquid"),
    "asciidoctor" => work("asciidoctor", "asciidoctor")
  }.freeze
  OWN = (ALL.keys - %w[liquid asciidoctor]).freeze
  BESIDE_PEERS = (ALL.keys - %w[10]).freeze
  NAME_WIDTH = ALL.values.map { _1.name.size }.max
end
