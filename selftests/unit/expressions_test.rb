#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# An expression gives what Ruby gives, or is unreadable where the manual says so. This runs the
# compiler and the module's machine from outside, on real Rubies. RPROF_SEED picks other cases.
# make: evaluator
# cost: 30

require_relative "../lib/fixtures"
require_relative "../lib/harness"

SEED = ENV.fetch("RPROF_SEED", 1)
ROUNDS = ENV["RPROF_MATRIX"] == "all" ? 200 : 9
# Several turns of the workload's loop.
STEPS = 3000

Answer = Struct.new(:text, :expected, :got) do
  # An unreadable value is expected with any reason, or with some words of it.
  def right?
    expected.split("|").any? do |one|
      one.start_with?("unreadable") ? !readable? && got.include?(one[11..]) : got == one
    end
  end

  def readable? = !got.start_with?("unreadable")

  def to_s = "#{text}: expected #{expected[0, 80]}, got #{got[0, 80]}"
end

def answers(ruby, name, *args, options: [], steps: 0)
  command = ruby.command(*options, workload("expressions/#{name}"), *args)
  result = execute!("#{Paths::BUILD}/unit/evaluator", steps, *command)
  got = result.out.lines(chomp: true)
  expected = File.readlines("expected", chomp: true, encoding: "UTF-8") * [steps, 1].max
  assert_equal expected.size, got.size, "answers"
  expected.zip(got).map { |line, answer| Answer.new(*line.split("\t"), answer) }
end

def assert_right(all)
  wrong = all.reject(&:right?)
  assert wrong.empty?, "#{wrong.size} of #{all.size} are wrong:\n#{wrong.uniq.first(12).join("\n")}"
end

Ruby.all.each do |ruby|
  KTAP.test "random expressions over random values give what #{ruby} gives" do
    all = answers(ruby, "random", SEED, ROUNDS)
    assert_right all
    exact = all.count { |answer| !answer.expected.include?("unreadable") }
    note "#{all.size} expressions: #{exact} had to be read, and #{all.count(&:readable?)} were"
    assert exact > all.size / 2, "too many were excused"
  end

  KTAP.test "variables, objects, fields and callers are read in #{ruby}" do
    assert_right answers(ruby, "cases")
  end

  KTAP.test "expressions reach a caller, the thread and the fiber in #{ruby}" do
    assert_right answers(ruby, "reach")
  end
end

KTAP.test "a stripped Ruby is read as any other" do
  assert_right answers(Ruby.stripped("4.0"), "cases")
  assert_right answers(Ruby.stripped("4.0"), "reach")
end

[%w[3.3 --yjit], %w[3.4 --yjit], %w[4.0 --yjit], %w[4.0 --zjit]].each do |series, jit|
  KTAP.test "expressions reach a compiled caller in Ruby #{series} #{jit}" do
    assert_right answers(Ruby.conda(series), "reach", options: [jit])
  end
end

[[Ruby.debian], [Ruby.conda("2.7")], [Ruby.conda("3.4")], [Ruby.debian, "--yjit"],
 *%w[3.3 3.4 4.0].map { |series| [Ruby.conda(series), "--yjit"] },
 [Ruby.conda("4.0"), "--zjit"]].each do |ruby, *jit|
  KTAP.test "no instruction of #{[ruby, *jit].join(' ')} shows a wrong variable" do
    all = answers(ruby, "stepped", options: jit, steps: STEPS)
    assert_right all
    read = all.count(&:readable?)
    hidden = all.count { |answer| answer.got.include?("JIT") }
    note "#{read} of #{all.size} were read, and #{hidden} left to the JIT"
    assert read > all.size / (jit.any? ? 100 : 2), "too few were read"
    assert_equal jit.any? && ruby.version != "3.3", hidden.positive?, "whether a JIT hid any"
  end

  KTAP.test "no instruction of #{[ruby, *jit].join(' ')} shows a wrong variable of a caller" do
    all = answers(ruby, "stepped", "callers", options: jit, steps: STEPS / 3)
    assert_right all
    outermost = all.select { |answer| answer.text.include?("turn") }
    read = outermost.count { |answer| answer.got == "true " }
    note "the outermost was read at #{read} of #{outermost.size} instructions"
    assert read > outermost.size / 2, "too few were read"
  end
end
