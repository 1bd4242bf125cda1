#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A trace of requests prints each slow one once it has ended, and not before.
# cost: 1

require_relative "server"

def follow(feed, *args)
  feed.open { launch(Paths::REPORT, "--trace", "--requests", "--settle=500ms", *args, in: _1) }
end

KTAP.test "a request is printed while its thread idles, but not while it is in a long query" do
  feed = Feed.new
  child = follow(feed, "-fjsonl", "--slower-than=200ms")
  worker = Worker.new(feed).idle.serve("Fast", query(199)).idle
  worker.serve("Slow", regexp(100), id: "x") do |number|
    6.times { feed.sync(worker.play(query(500), number, "Slow").time) }
  end
  2.times { feed.sync(worker.idle(500).time) }
  record = JSON.parse(child.gets)
  assert_equal ["request", worker.served.last.to, 3100 * MS, 2],
               record.values_at("event", "time_ns", "weight", "request_number")
  assert_equal ["Slow", "x", true], record["fields"].values_at("request", "request_id", "whole")
  assert_equal({ "CPU" => 100 * MS, "SQL" => 3000 * MS },
               record.dig("fields", "split").reject { _2.zero? })
  feed.close
  assert_equal ["", "", 0], child.finish.to_a
end

KTAP.test "a request whose thread exits is printed too" do
  feed = Feed.new
  child = follow(feed, "-fjsonl")
  main = Worker.new(feed).idle(500)
  Worker.new(feed, 2, time: main.time).serve("Once", query(100))
  2.times { feed.sync(main.idle(500).time) }
  assert_equal 100 * MS, JSON.parse(child.gets)["weight"]
end

KTAP.test "a wait whose stack is unknown does not end a request" do
  worker = Worker.new(capture = Capture.new).idle
  worker.serve("A", query(10)) do |number|
    capture.context(thread: worker.thread)
    3.times do
      capture.full("wall", [Capture.frame("(unknown)", nil, 0, kind: "unknown")], 500 * MS,
                   { state: word("blocked"), wait: word("io") },
                   time: worker.time += 500 * MS, thread: worker.thread).record(:sync, worker.time)
    end
    worker.play(query(10), number, "A")
  end
  text = export(worker.idle.capture, "jsonl", "--trace", "--requests", "--settle=500ms")
  assert_equal [1520 * MS], parse_jsonl(text).map { _1["weight"] }
end

KTAP.test "its explanation is that of --slowest, and other events come as ever" do
  path = shop(Capture.new.full("raise", %w[a], 1, {}, time: 0)).save
  traced = export(path, "text", "--trace", "--requests", "--slower-than=200ms")
  explained = export(path, "text", "--slowest=1")[/Orders.*(?=note)/m]
  assert_equal %(0.000000 412/415 "main" raise\n    app.rb:1:in 'a'\n3.180000 #{explained}), traced
end

KTAP.test "it says so if it saw no request, or could not have" do
  assert_match(/no request was seen/,
               report("--trace", "--requests", Worker.new(Capture.new).idle.capture.save).err)
  assert_refused report("--trace", "--requests", Capture.new.save), 2, /trace -e request/
end

KTAP.test "-e request is for trace, once, and without --if" do
  assert_equal 0, rprofctl("trace", "-erequest", "--slower-than=200ms", "--explain").status
  assert_refused rprofctl("record", "-erequest", "--explain"), 2, /dump --requests/
  assert_refused rprofctl("trace", "-erequest", "-erequest", "--explain"), 2, /twice/
  assert_refused rprofctl("trace", "-erequest", "--if=true", "--explain"), 2, /--request NAME/
end
