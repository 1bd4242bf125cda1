#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Of two sessions that ran side by side, a fleet's files hold each hit once.
# cost: 1

require_relative "fleet"

def files = Dir["out/rprof-*"]

def entries = files.flat_map { parse_jsonl(execute!(Paths::REPORT, _1, "-fjsonl").out) }

def hit(capture, name, seconds, tid: 1)
  capture.full("uprobe:f", [name], 1, {}, time: at(seconds), thread: [1, tid, "t"])
end

def cut(old, new, handover)
  child = stream(fleet("--output", "out"), old, :end, handover)
  assert_equal 0, stream(child, new, :end, 3).finish.status
end

KTAP.test "ticks are divided by time, and a hit that straddles the handover is kept" do
  old = seconds(2)
  new = session(1.2).sample(%w[early], time: at(1.6)).sample(%w[late], time: at(1.8))
  hit old, "both", 1.301
  hit new, "both", 1.3
  hit new, "straddles", 1.699
  hit old, "other", 1.6995, tid: 2
  hit new, "other", 1.6994, tid: 2
  cut old, new, 1.7
  assert_equal %w[both late other s0 s1 straddles], entries.map { labels(_1).first }.sort
end

def call(capture, name, began, ended)
  capture.event("kprobe:f", timed: true)
  capture.full("kprobe:f", [name], at(ended) - at(began), {}, time: at(ended))
end

KTAP.test "a kernel call whose two returns straddle the handover counts once" do
  new = call(session(0.2), "both", 0.5, 0.900002)
  call new, "next", 0.900003, 0.900009
  cut call(session, "both", 0.500001, 0.9), new, 0.900001
  assert_equal %w[both next], entries.map { labels(_1).first }
end

KTAP.test "a loss is counted by the session whose turn it was, whenever that noticed it" do
  new = session(0.2).lost(1, time: at(0.5)).record(:sync, at(0.6)).lost(10, time: at(1.05))
  new.record(:sync, at(0.99)).lost(100, time: at(1.5)).sample(%w[a], time: at(1.01))
  cut session.lost(1000, time: at(1.1)), new, 0.99
  losses, samples = entries.partition { _1["event"] == "lost" }
  assert_equal [1100, 1], [losses.sum { _1["weight"] }, samples.size]
end

KTAP.test "an interval of a microsecond keeps a file of its own" do
  cut seconds(1).sample(%w[brief], time: at(1.0000005)), session(0.9).sample(%w[next], time: at(2)),
      1.000001
  assert_equal %w[s0 brief next], entries.map { labels(_1).first }
end
