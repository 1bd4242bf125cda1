#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Samples land where the time goes, and never show a call that the program does not make.
# kernels: 6.1
# addresses: fixed
# cost: 65

require_relative "../lib/harness"

SAMPLES = 3000
# Five standard deviations of a 70% share among that many samples.
TOLERANCE = 0.042
SHARES = { "Shares#seventy" => 0.7, "Shares#twenty" => 0.2, "Shares#ten" => 0.1 }.freeze

# Every call that churn.rb makes inside Churn#run: caller, callee, and text on the caller's line.
CALLS = [
  ["Churn#run", "Churn#left_outer", "left_outer"],
  ["Churn#left_outer", "Churn#left_middle", "left_middle {"],
  ["Churn#left_middle", "block in Churn#left_outer", "yield"],
  ["block in Churn#left_outer", "Churn#left_leaf", "{ left_leaf }"],
  ["Churn#run", "Churn#right_outer", "right_outer"],
  ["Churn#right_outer", "Array#reverse_each", "reverse_each"],
  ["Array#reverse_each", "block in Churn#right_outer", "reverse_each"],
  ["block in Churn#right_outer", "Churn#right_middle", "{ right_middle }"],
  ["Churn#right_middle", "Churn#right_leaf", "right_leaf"],
  ["block in <main>", "Churn#run", "churn.run"]
].freeze
# The way there. From Ruby 3.3 `loop` is written in Ruby, in a file of its own.
ENTRY = [["<main>", "Kernel#loop"], ["Kernel#loop", "block in <main>"]].freeze
# A tick can land in the few instructions during which a frame is half written.
MAX_UNKNOWN = 0.02

def sample(name, ruby)
  target = start_workload(name, ruby)
  start_session "-F", Workloads::EVEN_RATE, "-p", target.pid
  wait_for_records SAMPLES
  rprofctl! "stop"
  target.kill
  records
end

def assert_shares(weights, what)
  SHARES.each do |label, share|
    got = weights.fetch(label, 0).fdiv(weights.values.sum)
    assert (got - share).abs <= TOLERANCE, "#{what}: #{label} has #{got.round(3)}, not #{share}"
  end
end

# Each distinct call in the stacks, as the caller's label, the callee's, and the caller's line.
def calls_in(stacks)
  stacks.flat_map do |frames|
    frames.each_cons(2).map { |callee, outer| [outer["label"], callee["label"], outer["line"]] }
  end.uniq
end

Ruby.both.each do |ruby|
  KTAP.test "70/20/10 is reported so on #{ruby}" do
    samples = sample("shares", ruby)
    assert_equal [1_000_000_000 / Workloads::EVEN_RATE], samples.map { |each| each["weight"] }.uniq
    assert_shares samples.map { |each| labels(each).grep(/\AShares#/).first }.tally, "jsonl"

    rows = rprofctl!("dump").out.scan(/^ *([\d.]+)% .*(Shares#\w+)/)
    assert_equal SHARES.keys, rows.map(&:last), "the order of the text table"
    assert_shares rows.to_h { |share, label| [label, share.to_f] }, "text"
  end

  KTAP.test "a stack that never rests shows only calls that were made, on #{ruby}" do
    stacks = sample("churn", ruby).map { |record| record["frames"] }
    torn = stacks.count { |frames| frames.dig(0, "kind") == "unknown" }
    assert torn <= stacks.size * MAX_UNKNOWN, "#{torn} of #{stacks.size} end in an unknown frame"
    stacks = stacks.uniq.map { |frames| frames[0]["kind"] == "unknown" ? frames.drop(1) : frames }
    assert_equal ["<main>"], stacks.map { |frames| frames.dig(-1, "label") }.uniq, "roots"

    source = File.readlines(workload("churn"))
    calls = calls_in(stacks).reject { |call| ENTRY.include?(call.first(2)) }
    assert_equal CALLS.map { |call| call.first(2) }.sort, calls.map { |call| call.first(2) }.sort
    calls.each do |outer, callee, line|
      text = CALLS.find { |call| call.first(2) == [outer, callee] }.last
      assert_includes source[line - 1], text, "#{outer} calls #{callee} on another line"
    end
  end
end
