#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Ticks in YJIT's code get the line that YJIT's own log gives them. Emulation delivers interrupts
# only at jumps, so this stops real Rubies at random and runs the module's walker from outside.
# make: stepper
# cost: 25

require_relative "../lib/fixtures"

LOOPS = "#{Paths::WORKLOADS}/jit/loops.rb".freeze

# Mixed into every test.
module JitLines
  # Each tick's address, its innermost frame, and whether its native stack is whole.
  def ticks(ruby, part, *options, count: 1000)
    command = ruby.command(*options, LOOPS, part, gems: part == "rdoc")
    places = execute!("#{Paths::BUILD}/unit/stepper", "ticks", count, "ticks.data", *command,
                      env: { "STOP" => "1" }).out.lines.map(&:split)
    records("ticks.data").zip(places).map do |record, (address, end_)|
      [address, record["frames"].first, end_ == "whole"]
    end
  end

  # Of the ticks at whose address the log has a line.
  def share_right(ruby, all)
    judge = launch(*ruby.command(workload("jit/lines"), Dir["yjit_*.log"].first))
    judge.puts all.map(&:first)
    judged = all.zip(judge.finish.out.lines(chomp: true)).reject { _2 == "-" }
    assert judged.size > 150, "only #{judged.size} ticks were in compiled code"
    right = judged.count { |(_, frame), truth| frame.values_at("path", "line").join(" ") == truth }
    note "#{right} of #{judged.size} ticks in compiled code have the right line"
    right.fdiv(judged.size)
  end

  def lines_marked(mark)
    File.readlines(LOOPS).each_with_index.filter_map { |text, at| at + 1 if text.end_with?(mark) }
  end

  def assert_share(all, least, what, &)
    count = all.count(&)
    assert count >= least * all.size, "only #{count} of #{all.size} ticks #{what}"
  end
end

KTAP::Context.include(JitLines)

[Ruby.conda("3.4"), "4.0"].each do |which|
  { "total" => 0.9, "shares" => 0.9, "rdoc" => 0.85 }.each do |part, least|
    KTAP.test "#{(100 * least).round}% of the lines of #{part} are right on #{which}" do
      ruby = which.is_a?(Ruby) ? which : Ruby.stripped(which)
      all = ticks(ruby, part, "--yjit", "--yjit-dump-disasm=.", count: part == "rdoc" ? 6000 : 1000)
      assert share_right(ruby, all) >= least, "too few"
      assert_share(all, 0.99, "have a whole native stack", &:last)
    end
  end
end

%w[3.3 3.4 4.0].each do |series|
  KTAP.test "a loop's ticks are on its lines, on stripped #{series}" do
    # The first few dozen fall while the outer loop is compiled.
    all = ticks(Ruby.stripped(series), "total", "--yjit", count: 3000)
    # Under emulation they are hundreds, so there only those in the method count.
    all.select! { |_, frame| frame["label"] == "Pricing#total" } if Ruby.foreign?
    assert all.size > 2000, "only #{all.size} ticks are in the method"
    hot = lines_marked("# hot\n")
    assert_share(all, 0.98, "are in the loop") { |_, frame| hot.include?(frame["line"]) }
    assert_share(all, 0.3, "are on its longest line") { |_, frame| frame["line"] == hot[1] }
  end

  KTAP.test "a C function without a frame has the line that called it, on stripped #{series}" do
    line, = lines_marked("# compares\n")
    all = ticks(Ruby.stripped(series), "compare", "--yjit", count: 300)
    assert_share(all, 0.9, "are on line #{line}") { |_, frame| frame["line"] == line }
  end
end

KTAP.test "under ZJIT a frame has no line rather than a stale one, and its native stack is whole" do
  all = ticks(Ruby.conda("4.0"), "total", "--zjit")
  assert_share(all, 0.98, "have no line") { |_, frame| frame["line"].zero? }
  assert_share(all, 0.99, "have a whole native stack", &:last)
end

KTAP.test "with frame pointers in YJIT's code, native stacks are whole too" do
  all = ticks(Ruby.conda("3.4"), "shares", "--yjit-perf=fp", count: 300)
  assert_share(all, 0.99, "have a whole native stack", &:last)
end
