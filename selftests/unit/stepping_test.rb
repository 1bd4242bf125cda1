#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Whichever instruction a tick interrupts, the stack holds only calls that were made, on the lines
# that made them. Emulation delivers interrupts between blocks of instructions alone, so this
# single-steps real Rubies and runs the module's walker from outside.
# make: stepper
# cost: 25

require_relative "../lib/fixtures"

SOURCE = File.readlines("#{Paths::WORKLOADS}/stepped.rb")
# Three turns of the workload's loop, or more.
STEPS = 12_000

def callees(line) = SOURCE[line - 1][/# -> (.*)/, 1]&.split(" -> ") || []

# Each distinct stack, outermost frame first, with its count.
def step(ruby, *options)
  command = ruby.command(*options, workload("stepped"))
  ends = execute!("#{Paths::BUILD}/unit/stepper", "steps", STEPS, "steps.data", *command).out
  assert_equal [], ends.lines.grep(/broken/).uniq, "where the native stack is not whole"
  records("steps.data").map { |record| record["frames"].reverse }.tally
end

# Each Ruby frame, with the labels up to and including the next one.
def calls(frames)
  runs = frames.slice_before { |frame| frame["kind"] == "ruby" }.to_a
  runs.zip(runs.drop(1)).map do |(outer, *rest), inner|
    [outer, [*rest, inner&.first].compact.map { |frame| frame["label"] }]
  end
end

def true_stack?(frames)
  frames.dig(0, "label") == "<main>" &&
    calls(frames).all? { |outer, made| callees(outer["line"]).first(made.size) == made }
end

def wrong(stacks) = stacks.reject { |frames, _| true_stack?(frames) }

def assert_sees_every_call(stacks)
  wanted = (1..SOURCE.size).flat_map { |line| callees(line) }.uniq - ["Process.kill"]
  assert_equal [], wanted - stacks.keys.flatten.map { |frame| frame["label"] }, "never seen"
end

Ruby.all.each do |ruby|
  KTAP.test "every instruction of #{ruby} has a true stack" do
    stacks = step(ruby)
    assert_sees_every_call stacks
    wrong = wrong(stacks).keys.map { |frames| frames.last(2).map { _1.values_at("label", "line") } }
    # Ruby 2's one known window: a C call, just after another with as many arguments.
    second = line_of(workload("stepped"), "ONE.rassoc")
    wrong.delete([["Stepped#other_c", second], ["Array#assoc", second]]) if ruby.before?("3.0")
    assert_equal [], wrong
  end
end

[%w[3.3 --yjit], %w[3.4 --yjit], %w[4.0 --yjit], %w[4.0 --zjit]].each do |series, jit|
  KTAP.test "every instruction of #{series} has a true stack under #{jit}" do
    stacks = step(Ruby.conda(series), jit)
    unknown = stacks.sum { |frames, count| frames.last["line"].zero? ? count : 0 }
    assert jit == "--zjit" ? unknown.positive? : unknown < STEPS / 20, "#{unknown} without a line"
    assert_equal({}, wrong(stacks))
  end
end
