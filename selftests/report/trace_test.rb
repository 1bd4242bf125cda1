#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprof-report --trace, fed through a pipe as a session feeds it.
# cost: 1

require_relative "helper"

KTAP.test "each sync lets out what came before it, in order of time, and Ctrl-C loses nothing" do
  feed = Feed.new
  child = feed.open { |input| launch(Paths::REPORT, "--trace", "-fjsonl", in: input) }
  time = -> { JSON.parse(child.gets).values_at("event", "time_ns") }
  feed.sample(%w[a], time: 30).sample(%w[a], time: 10).notice("hi", time: 15).lost(1, time: 20)
  feed.sync(25)
  assert_equal [["cpu", 10], ["lost", 20]], Array.new(2) { time.call }

  child.signal(:INT)
  feed.sample(%w[a], time: 26).close
  assert_equal [["cpu", 26], ["cpu", 30]], Array.new(2) { time.call }
  assert_equal ["", "rprofctl: hi\n", 0], child.finish.to_a
end

KTAP.test "a trace of random samples is their jsonl export" do
  random = Random.new(6)
  capture = Capture.new
  50.times do |round|
    40.times { |n| capture.full("e", %w[a], 1, { n: }, time: (round * 100) + random.rand(1..150)) }
    capture.record(:sync, (round + 1) * 100)
  end
  path = capture.save
  assert_equal export(path, "jsonl"), export(path, "jsonl", "--trace")
end

KTAP.test "text has the time of day, the fields and the innermost frames" do
  capture = Capture.new.record(:start, SECOND, 3600 * SECOND)
  capture.full("raise", %w[a b c d], 1, { class: word("E"), message: "no" }, time: 2500 * MS)
  capture.full("gc", [], 1200 * 1000, { major: false }, thread: [7, 8, nil]).lost(2, event: "gc")
  path = capture.notice("under YJIT", event: "raise", time: 3 * SECOND).save
  assert_equal <<~TEXT, report("--trace", "--frames=2", path, env: { "TZ" => "UTC-2" }).out
    03:00:01.500000 412/415 "main" raise class=E message="no"
        app.rb:1:in 'd'
        app.rb:1:in 'c'
    03:00:01.500000 7/8 gc 1.2 ms major=false
    03:00:01.500000 lost 2 samples of gc: ring_full
    03:00:02.000000 note: raise: under YJIT
  TEXT
end

KTAP.test "a trace ends when its reader leaves, though the capture goes on" do
  feed = Feed.new
  IO.pipe do |reader, out|
    child = feed.open { |input| launch(Paths::REPORT, "--trace", in: input, out:) }
    reader.close
    feed.sample(%w[a]).sync(5)
    assert_equal ["", "", 0], child.finish.to_a
  end
end

KTAP.test "a trace's file can be read as it grows, and outlives a kill" do
  feed = Feed.new
  child = feed.open { |input| launch(Paths::REPORT, "--trace", "-o", "log.jsonl", in: input) }
  feed.sample(%w[a]).sync(5)
  wait_until("the line is there") { File.size?("log.jsonl") }
  child.kill
  assert_equal [%w[a]], (parse_jsonl(File.read("log.jsonl")).map { labels(_1) })
end

KTAP.test "a session that sends nothing is left to say why" do
  %w[--trace --top].each { |mode| assert_equal ["", "", 1], report(mode).to_a }
end

KTAP.test "a trace is text or jsonl" do
  assert_refused report("--trace", "-fsvg", Capture.new.save), 2, /use text or jsonl/
end
