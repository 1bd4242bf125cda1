#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprofctl diff: its table, its graph and its folded stacks.
# cost: 1

require "pty"
require_relative "helper"

def recording(path, seconds, counts, source: "app.rb")
  capture = Capture.new.record(:start, 0, 1)
  counts.each do |stack, count|
    capture.sample(stack.split(";").map { Capture.frame(_1, source) }, count:)
  end
  yield capture if block_given?
  capture.save(path, time: seconds * SECOND)
end

# The second is twice as long, and was deployed elsewhere.
def pair(&block)
  [recording("old.data", 1, { "main;same" => 10, "main;slower" => 10, "main;gone" => 5 }),
   recording("new.data", 2, { "main;same" => 20, "main;slower" => 50, "main;new" => 4 },
             source: "v2/app.rb", &block)]
end

def diff(*args) = rprofctl!("diff", *args).out

def on_terminal(env)
  PTY.open do |screen, terminal|
    assert system({ "TERM" => "xterm", **env }, Paths::RPROFCTL, "diff", *pair, out: terminal)
    screen.gets("same\r\n")
  end
end

KTAP.test "the table has what changed most first, normalised for length" do
  assert_equal <<~TEXT, diff(*pair)
    cpu: 500.0 ms -> 740.0 ms, +48.0%; before is scaled by 2 to the same length
      before: old.data, 1.00 s long; cpu: 25 samples, 250.0 ms in all
      after:  new.data, 2.00 s long; cpu: 74 samples, 740.0 ms in all

    2 methods changed by more than sampling noise; ~ marks noise

      self was    self is       change in self       change in total   method
      200.0 ms   500.0 ms   +300.0 ms  +150.0%    +300.0 ms  +150.0%   slower
      100.0 ms          0   -100.0 ms     gone    -100.0 ms     gone   gone
             0    40.0 ms    +40.0 ms      new~    +40.0 ms      new~  new
             0          0           0        -    +240.0 ms   +48.0%~  main
      200.0 ms   200.0 ms           0    +0.0%            0    +0.0%   same
  TEXT
end

KTAP.test "--normalise scales to the same total, or not at all" do
  assert_match(/\Acpu: 740.0 ms -> 740.0 ms.* 2.96 .* total$/, diff(*pair, "--normalise=total"))
  assert_match(/\Acpu: 250.0 ms -> 740.0 ms, \+196.0%$/, diff(*pair, "--normalize=none"))
end

def lengths(*args) = diff(*args).scan(/, (\S+ m?s) long; (\w+)/).map(&:reverse).uniq

# A session that began at 10 s, recorded from 11 s to 15 s and had removed its probes by 17 s.
def slow_session(path, *events)
  capture = Capture.new.record(:start, 10 * SECOND, 1)
  events.each { capture.event(_1, _1 == "wall" ? %i[state] : []) }
  yield capture
  [11_250, 12_250, 13_250, 14_250].each { capture.record(:sync, _1 * MS) }
  capture.save(path, time: 17 * SECOND)
end

def ticks(capture, millis, event = "cpu")
  millis.step(10) { capture.sample(%w[work], event:, time: _1 * MS) }
end

KTAP.test "each event is scaled by the time in which it was recorded" do
  probed = slow_session("probed.data", "cpu", "raise") do |capture|
    capture.record(:recording, 0, 11 * SECOND, 0).record(:recording, 1, 11 * SECOND, 12 * SECOND)
    ticks(capture.record(:recording, 0, 11 * SECOND, 15 * SECOND), 12_010..13_000)
    capture.sample(%w[fail], event: "raise", time: 10_500 * MS)
  end
  assert_equal [["cpu", "4.00 s"], ["raise", "1.50 s"]], lengths(probed, probed)
  assert_equal [["cpu", "2.00 s"]], lengths(probed, probed, "-ecpu", "--to=3")
  assert_match(/\Acpu: 500.0 ms -> 500.0 ms, \+0.0%/,
               diff(probed, recording("plain.data", 2, { "work" => 50 })))
end

KTAP.test "a capture that states no times has those of its waits" do
  old = slow_session("old.data", "wall", "raise") do |capture|
    capture.full("wall", %w[nap], 4 * SECOND, { state: word("sleep") }, time: 15 * SECOND)
  end
  assert_equal [["wall", "4.00 s"], ["raise", "4.00 s"]], lengths(old, old)
end

KTAP.test "without waits, it has those of its steady samples, or else of its syncs" do
  busy = slow_session("busy.data", "cpu", "raise") { ticks(_1, 11_010..14_990) }
  burst = slow_session("burst.data", "cpu", "raise") { ticks(_1, 12_000..12_500) }
  assert_equal [["cpu", "4.00 s"], ["cpu", "4.50 s"]], lengths(busy, burst, "-ecpu")
end

KTAP.test "random trees are paired stack by stack" do
  random = Random.new(5)
  before, after = Array.new(2) do
    Array.new(300) { Array.new(random.rand(1..6)) { %w[a b c].sample(random:) }.join(";") }.tally
  end
  expected = (before.keys | after.keys).to_h do |stack|
    [stack, [3 * before.fetch(stack, 0), after.fetch(stack, 0)].map { _1 * Capture::PERIOD }]
  end
  lines = diff(recording("1", 1, before), recording("2", 3, after), "-ffolded").lines.map(&:split)
  assert_equal expected.sort, lines.map { |stack, *counts| [stack, counts.map(&:to_i)] }.sort
end

KTAP.test "the graph is red for more and blue for less, and what is gone keeps its width" do
  diff(*pair, "-o", "diff.svg")
  execute! "xmllint", "--nonet", "--noout", "diff.svg"
  frames = File.read("diff.svg").scan(/^<svg class="(\w+)" .*? width="([\d.]+)%".*?<title>(\w+)/)
  assert_equal [["more2", 84, "all"], ["more2", 84, "main"], ["less4", 10, "gone"],
                ["more4", 4, "new"], ["same", 20, "same"], ["more3", 50, "slower"]],
               (frames.map { |paint, width, name| [paint, (width.to_f * 0.84).round, name] })
end

KTAP.test "a terminal gets colours, unless NO_COLOR is set" do
  assert_match(/\e\[31m +\+300.0 ms.*\e\[34m +-100.0 ms/m, on_terminal("NO_COLOR" => nil))
  assert_equal nil, on_terminal("NO_COLOR" => "1")[/\e/]
end

KTAP.test "selectors apply to both sides, and loss and notices are passed on" do
  paths = pair { |capture| capture.lost(26).notice("not seen") }
  assert_match(/\Acpu: 200.0 ms -> 500.0 ms.*lost 26 samples.*26.0%.*^note: not seen/m,
               diff(*paths, "--focus=slower"))
  assert_match(/id="loss".*after lost 26 .*>not seen</m, diff(*paths, "-fsvg"))
  assert_match(/after lost 26 .*not seen/m, rprofctl!("diff", *paths, "-ffolded").err)
end

KTAP.test "what cannot be compared gets one line" do
  old, new = pair
  other = Capture.new.sample(%w[a], event: "calls").save
  assert_refused rprofctl("diff", old, other, "-o", "x.svg"), 1, /no such event in common/
  assert_refused rprofctl("diff", old, new, "--annotate=main"), 2, /with rprofctl dump/
  assert_refused rprofctl("dump", old, "--normalise=none"), 2, /with rprofctl diff/
  assert_refused rprofctl("diff", old), 2, /two captures/
  assert_refused rprofctl("diff"), 2, /two captures/
  assert_refused rprofctl("diff", old, new, "-o", "x.jsonl"), 2, /'jsonl'; use text, html/
  assert_refused rprofctl("diff", old, new, "--normalise=x"), 2, /length, total, requests or none/
  assert_refused rprofctl("diff", old, new, "-o", new), 1, /being read/
  assert_equal [], Dir["x.*"]
end

def verdicts(*args)
  diff(*args, "--normalise=none").scan(/(~| )  ([\w#]+)$/).drop(1).map(&:reverse)
end

# A server whose middleware lies outside an action, which calls many methods of a gem.
def served(path, random, queries)
  library = ->(label) { Capture.frame(label, "/gems/lib-1.0/lib/lib.rb") }
  outer = Array.new(40) { library["Middleware#m#{_1}"] }
  capture = Capture.new
  (3000 + queries).times do |n|
    action = n < 3000 ? "Shop#a#{random.rand(30)}" : "Shop#search"
    capture.sample([*outer, action, library["Model#find"], library["Sql#s#{random.rand(200)}"]])
  end
  capture.save(path)
end

KTAP.test "a fix that shows only in a total comes first, ahead of the frames that relay it" do
  random = Random.new(4)
  paths = [served("old.data", random, 1000), served("new.data", random, 200)]
  rows = verdicts(*paths)
  assert_equal [["Shop#search", " "], ["Model#find", " "]], rows.first(2)
  assert_equal Array.new(40) { ["Middleware#m#{_1}", " "] }.sort, rows[2, 40].sort
  assert_match(/^42 methods changed.* the last 40 /, diff(*paths, "--normalise=none"))
  assert_match(/^no method changed/, diff(*paths, "--normalise=none", "--sort=self"))
  assert_equal 3, verdicts(*paths, "-n3").size
end

KTAP.test "two captures of the same work seldom differ by more than noise" do
  random = Random.new(6)
  alarms = Array.new(40) do
    paths = [1, 3].map do |seconds|
      counts = Array.new(1000 * seconds) { "m#{(100 * (random.rand**3)).to_i}" }.tally
      recording("#{seconds}.data", seconds, counts)
    end
    report("--diff", *paths).out.match?(/^\d+ methods? changed/)
  end
  assert alarms.count(true) <= 4, "#{alarms.count(true)} of 40 did"
end

KTAP.test "one long wait that doubles is no noise" do
  paths = [1, 2].map do |seconds|
    Capture.new.full("wall", %w[ask], seconds * SECOND, { state: word("gvl") }).save(seconds.to_s)
  end
  assert_equal [["ask", " "]], verdicts(*paths)
end

KTAP.test "native frames are compared only if both captures have them" do
  sort = ["main", Capture.cfunc("Array#sort")]
  inside = [Capture.native("qsort", "libc.so.6"), Capture.frame("sys_brk", nil, 0, kind: "kernel")]
  plain, native, deep = (0..2).map do |count|
    Capture.new.sample(sort + inside.first(count), count: 100).save("#{count}.data")
  end
  assert_match(/^no method changed.*^note: only 2.data has native frames/m, diff(plain, deep))
  assert_equal "main;Array#sort 1000000000 1000000000\n", diff(deep, plain, "-ffolded")
  assert_equal "main;Array#sort;qsort 1000000000 1000000000\n", diff(native, deep, "-ffolded")
  assert_includes diff(deep, deep), "sys_brk"
end
