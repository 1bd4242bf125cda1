#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --sort, -n, --callers and --callees, and how tables look on a terminal.

require "io/console"
require "pty"
require_relative "helper"

def calls(counts)
  counts.reduce(Capture.new) { |all, (stack, count)| all.sample(stack.split(";"), count:) }
end

def names(text) = text.scan(/^ *[\d.]+% .*(?:ms|s|0)  (\S.*?)(?:  .*)?$/).flatten

def on_terminal(columns, *args, env: { "NO_COLOR" => "1" })
  PTY.open do |screen, terminal|
    terminal.winsize = [24, columns]
    pid = spawn({ "TERM" => "xterm", **env }, Paths::RPROFCTL, *args, out: terminal)
    ended = Thread.new { Process.wait2(pid).last.tap { terminal.puts("THE END") } }
    screen.gets("THE END").delete("\r").delete_suffix("THE END").tap { assert ended.value.success? }
  end
end

# As a terminal counts, for the characters of these tests.
def width(line) = line.chomp.gsub(/\e\[\d+m/, "").then { _1.size + _1.count("長") }

# A wall with requests and a note, whose every text is too long for a terminal.
def wordy(path = "test.data", count = 40)
  capture = Capture.new.record(:process, 412, "puma: #{'worker ' * 30}", "3.3.6")
  capture.notice("a word " * 40)
  library = Capture.frame("Lib#run", "/gems/lib-1.0/lib/#{'deep/' * 20}lib.rb")
  (1..count).each do |n|
    method = Capture.frame("#{'Outer::' * 12}#{'長' * n}#m#{n}", "/srv/#{'dir/' * 20}f#{n}.rb")
    capture.context(n, "#{'Admin::' * 12}Controller#a#{n}")
    capture.full("wall", [method, library], n * SECOND, { state: word("gvl") },
                 time: n * n * SECOND)
  end
  capture.save(path)
end

KTAP.test "--sort ranks by self or by total, and -n keeps the first rows" do
  path = calls("main;a;b" => 5, "main;a" => 1, "main;c" => 3).save
  assert_equal %w[b c a main], names(export(path, "text", "--sort=self"))
  assert_equal %w[main a b c], names(export(path, "text", "--sort=total"))
  assert_equal %w[main a], names(export(path, "text", "--sort=total", "--app", "-n2"))
  assert_match(/ b .*\nand 3 more; -n 4 gets them all\n\z/, export(path, "text", "-n1"))
end

KTAP.test "--callers and --callees count every call of random recursive stacks" do
  random = Random.new(3)
  stacks = Array.new(400) { Array.new(random.rand(1..9)) { %w[a b c d].sample(random:) } }
  capture = stacks.each_with_object(Capture.new) { |stack, all| all.sample(stack, event: "calls") }
  path = capture.save
  ends = { "--callers" => ["(no caller)", :reverse], "--callees" => ["(itself)", :itself] }
  ends.each do |option, (last, way)|
    expected = stacks.flat_map do |stack|
      [*stack.send(way), last].each_cons(2).filter_map { |one, other| other if one == "b" }.uniq
    end
    text = export(path, "text", option, "b")
    assert_includes text, "whose total is #{stacks.count { _1.include?('b') }},"
    assert_equal expected.tally, text.scan(/% +(\d+)  (\w|\(.*\))/).to_h { [_2, _1.to_i] }
  end
end

KTAP.test "a caller has its line, and what runs a method's block is not its caller" do
  inner = ["Cart#total", Capture.cfunc("Array#sum"), "block in Cart#total"]
  capture = Capture.new.sample([Capture.frame("pay", "pay.rb", 3), *inner], count: 6)
  path = capture.sample([Capture.frame("pay", "pay.rb", 8), "Cart#total"], count: 2)
                .sample(%w[other], count: 2).save
  assert_equal <<~TEXT, export(path, "text", "--callers=total", "--callees=total")
    cpu: 10 samples, 100.0 ms in all

    callers of total, whose total is 80.0 ms, 80.0% of all:

      of it  of all       time  caller  path
      75.0%   60.0%    60.0 ms  pay     pay.rb:3
      25.0%   20.0%    20.0 ms  pay     pay.rb:8

    callees of total, whose total is 80.0 ms, 80.0% of all:

      of it  of all       time  callee     path
      75.0%   60.0%    60.0 ms  Array#sum  [cfunc]
      25.0%   20.0%    20.0 ms  (itself)
  TEXT
  assert_equal %w[Array#sum], names(export(path, "text", "--callers=block in Cart#total"))
  assert_equal ["pay (pay.rb:3)", "pay (pay.rb:8)"],
               names(export(path, "text", "--callers=total", "--lines"))
end

KTAP.test "no line is wider than the terminal, and a name keeps its end" do
  path = wordy
  other = wordy("other.data", 20)
  [["dump"], %w[dump --app], %w[dump --group-by request], %w[dump --callers Lib#run],
   %w[dump --requests], ["diff", other]].product([40, 80, 133]) do |command, columns|
    text = on_terminal(columns, *command, path, env: { "NO_COLOR" => nil })
    assert_equal [], text.lines.select { width(_1) > columns }, "#{command} in #{columns}"
    assert_match(/….*#[ma]40\b/, text) if columns >= 80
    assert_equal 40, text.scan(/\bword\b/).size
  end
end

KTAP.test "a terminal gets short tables, unless -n asks for more" do
  assert_equal 12, on_terminal(200, "dump", wordy)[/spent in.*By method/m].scan("#m").size
  assert_equal 40, on_terminal(200, "dump", wordy, "--app", "-n", "99").scan("#m").size
end

KTAP.test "titles are bold and paths faint, but not with NO_COLOR or on a dumb terminal" do
  path = calls("a" => 1).save
  assert_match(/^\e\[1m +self .*path\e\[0m\n[^\e]*  \e\[2mapp.rb\e\[0m$/,
               on_terminal(80, "dump", path, env: { "NO_COLOR" => nil }))
  [{ "NO_COLOR" => "1" }, { "TERM" => "dumb" }].each do |env|
    assert_equal export(path, "text"), on_terminal(80, "dump", path, env:)
  end
end

KTAP.test "options of tables that cannot be met are refused" do
  path = calls("a" => 1).save
  { %w[--sort name] => /use self or total/, %w[-n 0] => /no number of rows/,
    %w[-n 3 -f svg] => /-n is for the tables of text/, %w[--callers zz] => /no samples of a method/,
    %w[--callees a -f folded] => /--callees writes text/,
    %w[--callers a --annotate a] => /two reports/ }.each do |args, message|
    assert_refused rprofctl("dump", path, *args), 2, message
  end
  assert_refused rprofctl("diff", path, path, "--callers=a"), 2, /with rprofctl dump/
end
