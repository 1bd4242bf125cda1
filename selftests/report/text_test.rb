#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The formats for a terminal: text, its summary, and stacks.

require "pty"
require_relative "helper"

def many_methods(count)
  (1..count).each_with_object(Capture.new) { |n, capture| capture.sample(["m#{n}"], count: n) }
end

KTAP.test "text lists each event's methods, hottest first" do
  capture = Capture.new.record(:process, 412, "ruby app.rb", "3.1.2")
  capture.sample(%w[main 計算], count: 20).sample(["main", Capture.cfunc("Array#sort")], count: 170)
  capture.sample([], count: 10).lost(40).lost(4, "nested").lost(6)
  capture.sample(%w[main], count: 1200, event: "uprobe:rb_yield").event("kprobe:idle")
  assert_equal <<~TEXT, export(capture, "text")
    pid 412, Ruby 3.1.2: ruby app.rb

    cpu: 200 samples, 2.00 s in all; lost 50 samples (ring_full: 46, nested: 4), 20.0% of all

       self       time   total       time  method            path
      85.0%     1.70 s   85.0%     1.70 s  Array#sort        [cfunc]
      10.0%   200.0 ms   10.0%   200.0 ms  計算              app.rb
       5.0%   100.0 ms    5.0%   100.0 ms  (no Ruby frames)
       0.0%          0   95.0%     1.90 s  main              app.rb

    uprobe:rb_yield: 1,200 samples

       self      count   total      count  method  path
     100.0%      1,200  100.0%      1,200  main    app.rb

    kprobe:idle: no samples
  TEXT
end

KTAP.test "self and total are those of random recursive stacks" do
  random = Random.new(1)
  methods = %w[a b c d].product(%w[x.rb y.rb])
  stacks = Array.new(500) { Array.new(random.rand(1..8)) { methods.sample(random:) } }
  capture = Capture.new
  stacks.each do |stack|
    capture.sample(stack.map { |method| Capture.frame(*method, random.rand(3)) }, event: "calls")
  end
  rows = export(capture, "text").scan(/% +(\d+) .*% +(\d+) +(\w) +(\S+)$/)
  expected = methods.map do |method|
    [stacks.count { _1.last == method }.to_s, stacks.count { _1.include?(method) }.to_s, *method]
  end
  assert_equal expected.sort, rows.sort
end

KTAP.test "the summary has the top ten and the loss" do
  lines = execute!(Paths::REPORT, "--summary", many_methods(15).lost(3).save).out.lines
  assert_match(/\Acpu: 120 samples.*lost 3 samples/, lines.first)
  assert_equal 15.downto(6).map { |n| "m#{n}" }, (lines.drop(2).map { |line| line.split[2] })
end

KTAP.test "a terminal gets a screenful, and a pipe everything" do
  path = many_methods(50).save
  assert_equal 50, export(path, "text").scan("app.rb").size
  PTY.open do |screen, terminal|
    assert system(Paths::REPORT, path, out: terminal)
    shown = screen.gets("gets them all")
    assert_equal 30, shown.scan("app.rb").size
    assert_match(/^and 20 more/, shown)
  end
end

KTAP.test "stacks prints each thread as a backtrace" do
  main = Capture.frame("<main>", "app.rb", 3)
  capture = Capture.new.sample([main, Capture.cfunc("Kernel#sleep")])
  capture.sample([Capture.cfunc("Array#each"), Capture.frame("jitted", "b.rb", 0)],
                 thread: [412, 0, "m:n"])
  capture.sample([], thread: [412, 416, nil]).lost(2)
  assert_equal <<~TEXT, export(capture, "stacks")
    pid 412, tid 415, "main"
        app.rb:3:in 'Kernel#sleep'
        app.rb:3:in '<main>'

    pid 412, no native thread, "m:n"
        b.rb:in 'jitted'
        in 'Array#each'

    pid 412, tid 416
        (no Ruby frames)

    lost 2 samples of cpu: ring_full
  TEXT
end

KTAP.test "odd names are shown, and cannot drive a terminal" do
  capture = odd_capture.record(:process, 1, "\e[2J", "\e[2J").lost(1, "\e[2J", event: "\e[2J").save
  %w[text stacks].each do |format|
    text = export(capture, format)
    ODD_NAMES.each { |name| assert_includes text, as_shown(name) }
    assert_equal [], text.delete("\n").scan(CONTROLS)
  end
end
