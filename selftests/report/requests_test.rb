#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --requests, --slowest and --normalise requests, against a simulated server that knows the truth.
# cost: 2

require_relative "server"

TICK = Worker::TICK

def slowest(capture, count, *args) = export(capture, "text", "--slowest", count, *args)

# By rprof's number, in nanoseconds; nil for a request that was not seen whole.
def durations(capture)
  parse_jsonl(export(capture, "jsonl", "--trace", "--requests"))
    .select { _1["event"] == "request" }
    .to_h { [_1["request_number"], (_1["weight"] if _1.dig("fields", "whole"))] }
end

def figures(rows, *titles) = rows.transform_values { |row| row.values_at(*titles) }

KTAP.test "each name has its count and percentiles, across threads, and most time comes first" do
  capture = Capture.new
  workers = Array.new(3) { Worker.new(capture, _1 + 1).idle }
  (1..200).to_a.shuffle(random: Random.new(1)).each_with_index do |length, n|
    workers[n % 3].serve("Small#show", query(1)).serve("Big#index", query(length), id: "same").idle
  end
  assert_equal [["Big#index", ["200", "100.0 ms", "198.0 ms", "200.0 ms", "20.10 s"]],
                ["Small#show", ["200", "1.0 ms", "1.0 ms", "1.0 ms", "200.0 ms"]]],
               figures(requests(capture), "seen", "p50", "p99", "longest", "time").to_a
end

KTAP.test "the split has every kind of time, and any time with a statement is SQL" do
  lengths = { cpu: 200, gc: 100, gvl: 50, lock: 40, io: 30, sleep: 20, preempted: 10 }
  steps = lengths.map { step(*_1) } + %i[cpu gvl io gc lock].map { step(_1, 110, sql: "S") }
  row = requests(Worker.new(Capture.new).idle.serve("A", *steps).idle.capture).fetch("A")
  assert_equal({ "time" => "1.00 s", "CPU" => "20%", "GC" => "10%", "GVL" => "5%", "locks" => "4%",
                 "I/O" => "3%", "SQL" => "55%", "sleep" => "2%", "preempted" => "1%" },
               row.drop(4).to_h)
end

KTAP.test "with random ticks and hundreds of short runs, a duration is off by a tick at each end" do
  random = Random.new(2)
  worker = Worker.new(Capture.new, random:).idle
  40.times do
    rows = Array.new(random.rand(150)) { [query(0.2), regexp(random.rand(2.0))] }.flatten
    worker.serve("A", regexp(random.rand(40.0)), query(1), *rows, regexp(random.rand(40.0))).idle
  end
  path = worker.capture.save
  seen = durations(path)
  assert worker.served.all? { (seen.fetch(_1.number) - _1.duration).abs < 2 * TICK }, "too far off"
  listed = slowest(path, 40).scan(/took (.*?);.*\n  id (\d+)/)
  agreeing = listed.count { |text, id| (nanoseconds(text) - seen[id.to_i]).abs <= MS / 20 }
  assert_equal 40, agreeing
end

KTAP.test "requests that are too short to be seen are marked, and their time is still right" do
  worker = Worker.new(Capture.new, random: Random.new(3)).idle
  3000.times { worker.serve("Health#show", regexp(1)) }
  5.times { worker.serve("Orders#index", query(5)) }
  path = worker.idle.capture.save
  text = export(path, "text", "--requests")
  short, long = endpoints(text).values_at("Health#show", "Orders#index")
  assert_match(/\A>\d{3} <10.0 ms <10.0 ms\z/, short.values_at("seen", "p50", "p99").join(" "))
  assert (nanoseconds(short["time"]) - (3 * SECOND)).abs <= TICK, short["time"]
  assert_equal ["5", "5.0 ms"], long.values_at("seen", "p50")
  assert_match(/^note: \d+ requests never waited and met only one tick/, text)
  assert_match(/too short to be seen/, slowest(path, 1, "--request=Health#show"))
  assert_match(/too short to be counted/,
               export(path, "text", "--diff", path, "--normalise=requests"))
end

KTAP.test "a request that the recording cut is no part of the percentiles, and is a lower bound" do
  worker = Worker.new(Capture.new).serve("A", regexp(20)).idle.serve("A", query(100)).idle
  path = worker.serve("A", query(900)).capture.save
  text = export(path, "text", "--requests", "--slowest=1")
  assert_equal({ "A" => ["3", "100.0 ms", "100.0 ms", ">900.0 ms"] },
               figures(endpoints(text), "seen", "p50", "p99", "longest"))
  assert_includes text, "leave out 2 requests at the start or end"
  assert_includes text, "1. A took at least 900.0 ms; the median of 1 is 100.0 ms"
  assert_equal({ 1 => nil, 2 => 100 * MS, 3 => nil }, durations(path))
end

KTAP.test "a process that comes late or dies early cuts its own requests" do
  capture = Worker.new(Capture.new).idle(5000).capture
  late = Worker.new(capture, 2, time: 2 * SECOND).tap { _1.thread = [500, 501, "late"] }
  late.serve("A", query(70)).idle.serve("A", query(80)).idle.serve("A", query(90))
  assert_equal({ "A" => ["80.0 ms", ">90.0 ms"] }, figures(requests(capture), "p99", "longest"))
end

KTAP.test "no selection changes a duration" do
  path = shop.save
  [%w[--from 2s --to 2100ms], %w[--request slow], %w[--request 4bf9 --focus Relation#load]]
    .each do |args|
    assert_equal({ "Orders#index" => ["1", "530.0 ms"] },
                 figures(requests(path, *args), "seen", "p50"))
    assert_includes slowest(path, 1, *args), "took 530.0 ms; the median of 21 is 30.0 ms"
  end
end

KTAP.test "requests near lost records are left out, and those before the last drain are not" do
  worker = Worker.new(Capture.new).idle.serve("A", query(30)).idle
  capture = worker.capture.record(:sync, worker.time)
  worker.idle.serve("A", query(10)).idle
  capture.lost(5, event: "wall", time: worker.time).record(:sync, worker.time)
  worker.idle.serve("A", query(40)).idle
  path = capture.record(:sync, worker.time).save
  text = export(path, "text", "--requests")
  assert_equal({ "A" => ["3", "30.0 ms", "40.0 ms"] },
               figures(endpoints(text), "seen", "p50", "p99"))
  assert_includes text, "leave out 1 request whose records may be missing"
  assert_equal({ 1 => 30 * MS, 2 => nil, 3 => 40 * MS }, durations(path))
end

KTAP.test "a capture that broke off is trusted only up to its last sync" do
  worker = Worker.new(Capture.new).idle.serve("A", query(30)).idle
  worker.capture.record(:sync, worker.time)
  File.binwrite("cut.data", worker.idle.serve("A", query(10)).idle.capture.bytes)
  assert_equal({ "A" => ["2", "30.0 ms"] },
               figures(endpoints(report("cut.data", "--requests").out), "seen", "p50"))
end

KTAP.test "time that a request has no record of is not called CPU" do
  worker = Worker.new(Capture.new).idle
  worker.serve("A", query(100)) { |number| worker.idle(300).play(query(100), number, "A") }
  assert_match(/took 500.0 ms.* 200.0 ms +-  SQL .* 300.0 ms +-  other /m,
               slowest(worker.idle.capture, 1))
end

KTAP.test "a request keeps its time under a later name, a later id and a renamed thread" do
  worker = Worker.new(Capture.new).idle
  worker.serve("(before routing)", query(10)) do |number|
    worker.thread = [412, 1, "renamed"]
    worker.play(query(20), number, "Orders#index", id: "late")
    worker.capture.context(number, "(before routing)", thread: worker.thread)
  end
  path = worker.idle.serve("(before routing)", query(5)).idle.capture.save
  assert_equal({ "Orders#index" => ["30.0 ms"], "(before routing)" => ["5.0 ms"] },
               figures(requests(path), "p50"))
  assert_match(/id late\n.*"renamed"/, slowest(path, 1))
  assert_equal({ 1 => 30 * MS, 2 => 5 * MS }, durations(path))
end

KTAP.test "the tick that a stop repeats does not draw an old request out to the end" do
  worker = Worker.new(Capture.new).idle.serve("A", regexp(300)).idle(20_000)
  worker.time -= TICK
  path = worker.play(regexp(10), 1, "A").capture.save
  assert_equal({ "A" => ["300.0 ms"] }, figures(requests(path), "p50"))
  assert_equal({ 1 => 300 * MS }, durations(path))
end

KTAP.test "--slowest shows the application's frames and the statements, beside the usual" do
  path = shop(Capture.new.record(:start, SECOND, 3600 * SECOND)).save
  assert_equal <<~TEXT, report(path, "--slowest=1", env: { "TZ" => "UTC" }).out
    1. Orders#index took 530.0 ms; the median of 21 is 30.0 ms
      id slow, trace 4bf9
      began at 01:00:01.650 in pid 412, tid 1, "puma srv tp 1"

            time      usual  split
        400.0 ms    20.0 ms  CPU        75%  ##################
        130.0 ms    10.0 ms  SQL        25%  ######

            time      usual  where
        400.0 ms    20.0 ms  CPU in Regexp#match?
                               index.html.erb:3:in 'index.html.erb'
                               orders_controller.rb:7:in 'OrdersController#index'
        130.0 ms    10.0 ms  SQL in Relation#load
                               orders_controller.rb:7:in 'OrdersController#index'

            time      usual  statement
        130.0 ms    10.0 ms  SELECT * FROM items WHERE order_id = ?

    note: a duration may be off by about a tick, 10.0 ms, at each end; a higher -F narrows that
  TEXT
end

KTAP.test "what is left of many places is summed, and a stack of gems alone shows its innermost" do
  steps = (1..8).map { step(:io, 10 * _1, [in_gem("gem#{_1}")]) }
  text = slowest(Worker.new(Capture.new).idle.serve("A", *steps).idle.capture, 1)
  assert_equal %w[gem8 gem7 gem6 gem5 gem4], text.scan(/gem\d/)
  assert_match(/no other to compare.* 60.0 ms +3 other places$/m, text)
end

KTAP.test "the text report leads with five names, and says what to record if it cannot" do
  worker = Worker.new(Capture.new).idle
  7.times { worker.serve("N#{_1}", query(_1 + 1)).idle }
  path = worker.capture.sample(%w[a]).save
  text = export(path, "text")
  assert_match(/\Arequests: 7 seen, 28.0 ms in all$.*^and 2 more; --requests.*^wall: /m, text)
  assert_equal %w[N6 N5 N4 N3 N2], endpoints(text).keys
  assert_match(/\Acpu: /, export(path, "text", "-ecpu"))
  assert_match(/record all of -e wall$/, export(Capture.new.context(1, "A").sample(%w[a]), "text"))
end

KTAP.test "without all of wall, or without requests, it says what to record" do
  filtered = Capture.new.tap { _1.record(:filter, _1.event("wall", %i[state wait])) }
  { Capture.new.context(1, "A").sample(%w[a]) => [2, /has no wall; record with: -e wall/],
    shop(filtered) => [2, /without --if or --slower-than/],
    Worker.new(Capture.new).idle.capture => [1, /has no requests/] }.each do |capture, refusal|
    path = capture.save
    [%w[--requests], %w[--slowest 1], ["--diff", "--normalise=requests", path]].each do |args|
      assert_refused report(path, *args), *refusal
    end
  end
end

KTAP.test "a second, filtered wall does not count twice" do
  capture = Capture.new
  capture.record(:filter, capture.event("slow", %i[state], type: "wall"))
  worker = Worker.new(capture).idle
  worker.serve("A", query(100)) { capture.full("slow", [], 100 * MS, { state: word("gvl") }) }
  assert_equal({ "A" => ["100.0 ms"] }, figures(requests(worker.idle.capture), "time"))
end

KTAP.test "options that do not go with requests are refused" do
  path = shop.save
  { %w[--requests -fsvg] => /writes text/, %w[--slowest 0] => /number of requests/,
    %w[--requests --annotate a] => /two reports/, %w[--slowest 1 --group-by sql] => /--group-by/ }
    .each { |args, why| assert_refused rprofctl("dump", path, *args), 2, why }
  assert_refused rprofctl("diff", path, path, "--requests"), 2, /rprofctl dump/
end

KTAP.test "a target's names, ids and statements stay text" do
  worker = Worker.new(Capture.new).idle
  ODD_NAMES.each do |odd|
    frames = [Capture.frame(odd, odd), Capture.cfunc(odd)]
    worker.serve(odd, step(:io, 5, frames, sql: odd), id: odd, trace_id: odd).idle
  end
  path = worker.capture.save
  [%w[--requests], %w[--slowest 99], %w[--trace --requests]].each do |args|
    text = export(path, "text", *args)
    assert_equal [], text.delete("\n").scan(CONTROLS)
    ODD_NAMES.each { assert_includes text, as_shown(_1) }
  end
  assert_equal [], report(path, "--request=x").err.chomp.scan(CONTROLS)
end

KTAP.test "--normalise requests compares the cost of each, whatever the load and the idle time" do
  old, new = { 50 => [20, 40], 30 => [35, 10] }.map do |length, (count, pause)|
    worker = Worker.new(Capture.new).idle
    count.times { worker.serve("A", query(10), regexp(length - 10)).idle(pause) }
    worker.idle.serve("B", query(length)).idle.capture.save("#{length}.data")
  end
  text = export(old, "text", "--diff", new, "--normalise=requests", "--request=A")
  assert_match(/\Awall: 1.75 s -> 1.05 s, -40.0%; .* by 1.75 to the same number of requests$/, text)
  assert_equal [["20", "50.0 ms"], ["35", "30.0 ms"]], text.scan(/(\d+) requests, (.*) each/)
  focused = export(old, "text", "--diff", new, "--normalise=requests", "--focus=Regexp#match?")
  assert_equal %w[21 36], focused.scan(/(\d+) requests/).flatten
  assert_refused report("--diff", old, new, "--normalise=requests", "--request=B", "--to=1s"),
                 1, /no request of/
end
