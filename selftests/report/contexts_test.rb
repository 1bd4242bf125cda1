#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A sample's context reads as five fields, which select and group in every format.
# cost: 1

require_relative "fleet"
require_relative "server"

OTHER = [412, 416, "other"].freeze

def fields(*args) = parse_jsonl(execute!(Paths::REPORT, *args, "-fjsonl").out).map { _1["fields"] }

def numbers(*paths)
  parse_jsonl(execute!(Paths::REPORT, *paths, "-fjsonl").out).map { _1["request_number"] }
end

def mixed
  capture = Capture.new.sample(%w[boot])
  capture.context(1, "Orders#index", id: "a1", trace_id: "t1", span_id: "s1").sample(%w[orders])
  capture.sample(%w[idle], thread: OTHER).statement("SELECT ?").sample(%w[select])
  capture.context(2, "Users#show").sample(%w[users], count: 2)
  capture.context(sql: "COMMIT").sample(%w[commit]).statement(nil).sample(%w[boot])
end

KTAP.test "a context holds for its thread until it changes, and absent fields are left out" do
  orders = { "request" => "Orders#index", "request_id" => "a1", "trace_id" => "t1",
             "span_id" => "s1" }
  users = { "request" => "Users#show", "request_id" => "2" }
  path = mixed.save
  assert_equal [{}, orders, {}, orders.merge("sql" => "SELECT ?"), users, users,
                { "sql" => "COMMIT" }, {}], fields(path)
  assert_equal [nil, 1, nil, 1, 2, 2, nil, nil], numbers(path)
  assert_equal export(path, "jsonl"), export(path, "jsonl", "--trace")
  assert_includes export(path, "text", "--trace"), %(cpu 10.0 ms sql="COMMIT"\n)
  assert_includes export(path, "stacks"), %(request="Users#show" request_id="2"\n)
end

KTAP.test "an event's own field wins over the context's" do
  capture = Capture.new.context(1, "Orders#index", sql: "SELECT ?")
  path = capture.full("e", %w[a], 1, { request: "mine", sql: 3 }).save
  assert_equal %({"request":"mine","sql":3,"request_id":"1"}}\n),
               export(path, "jsonl")[/"fields":\K.*/m]
  assert_equal({ 'request="mine";a' => 1 }, folded(path, "--group-by=request", "--request=mine"))
  assert_refused report(path, "--request=Orders#index"), 2, /one of: mine$/
end

KTAP.test "--group-by takes request and sql, in a capture that has contexts" do
  path = mixed.save
  assert_equal({ 'request="Orders#index";sql=nil;orders' => 1,
                 'request="Orders#index";sql="SELECT ?";select' => 1,
                 'request="Users#show";sql=nil;users' => 2, 'request=nil;sql="COMMIT";commit' => 1,
                 "request=nil;sql=nil;boot" => 2, "request=nil;sql=nil;idle" => 1 },
               folded(path, "--group-by=request", "--group-by=sql"))
  assert_refused report(Capture.new.sample(%w[a]).save, "--group-by=request"), 2, /no field/
end

KTAP.test "--request takes a name, an id, a trace id, or a number that stands for an id" do
  path = mixed.save
  %w[Orders#index a1 t1].each do |wanted|
    assert_equal({ "orders" => 1, "select" => 1 }, folded(path, "--request", wanted))
  end
  assert_equal({ "orders" => 1, "select" => 1, "users" => 2 },
               folded(path, "--request=a1", "--request=2"))
  assert_refused report(path, "--request=1"), 2, /one of: Orders#index, Users#show$/
  assert_refused report(path, "--request=User#show"), 2, /did you mean: Users#show$/
  assert_refused report(Capture.new.sample(%w[a]).save, "--request=x"), 2, /it has none/
end

KTAP.test "--request gives every format what it would make of those samples alone" do
  both, alone = [true, false].map do |others|
    capture = Capture.new.record(:start, 0, 1).context(1, "A").sample(%w[a], count: 3, time: 5)
    capture.context(2, "B").sample(%w[a], time: 6) if others
    capture.save("#{others}.data", time: 9)
  end
  (FORMATS - %w[text svg html firefox]).each do |format|
    outputs = [both, alone].map do |path|
      readable(execute!(Paths::REPORT, path, "--name=x", "-f", format, "--request=A").out)
    end
    assert outputs.uniq.one?, "#{format} differs"
  end
  %w[text svg firefox].each { assert_includes export(both, _1, "--request=A"), "3 samples of 4" }
  assert export(both, "html", "--request=A") != export(both, "html"), "the page has them all"
end

KTAP.test "merged captures keep their requests apart, even one that is read twice" do
  path = Capture.new.record(:start, 1, 1).record(:interval, 1).context(7, "A").sample(%w[a]).save
  plain = Capture.new.context(7, "A").sample(%w[a]).save("plain.data")
  assert_equal [7, 1_000_000_000_007, 2_000_000_000_007, 3_000_000_000_007],
               numbers(path, path, plain, plain)
end

KTAP.test "intervals carry contexts, and a request goes on from one to the next in any order" do
  worker = Worker.new(session, time: at(0)).idle(500)
  worker.serve("Orders#index", regexp(200), query(1500), regexp(400), query(100), id: "a").idle
  run_fleet(worker.capture, 3, "--output", "out")
  files = Dir["out/rprof-*"]
  assert_equal [{ "state" => "blocked", "wait" => "io", "request" => "Orders#index",
                  "request_id" => "a", "sql" => Server::QUERY }], fields(files[1])
  files.permutation do |order|
    assert_equal({ "seen" => "1", "p50" => "2.20 s" },
                 requests(*order)["Orders#index"].slice("seen", "p50"))
  end
  gapped = requests(*files.values_at(0, 2)).fetch("Orders#index")
  assert_equal ["-", ">2.20 s"], gapped.values_at("p50", "longest")
end

KTAP.test "an interval says that its wall is filtered" do
  capture = session
  capture.record(:filter, capture.event("wall", %i[state wait]))
  run_fleet(Worker.new(capture, time: at(0)).serve("A", query(100)).capture, 1, "--output", "out")
  assert_refused report("--requests", *Dir["out/rprof-*"]), 2, /without --if/
end

KTAP.test "an object that lives keeps the request that made it" do
  capture = Capture.new.context(1, "Leaky#create", id: "x")
  capture.full("alloc", %w[a], 1, { id: 1 }).context(2, "Clean#show", id: "y")
  capture.full("alloc", %w[a], 1, { id: 2 }).full("free", [], 1, { id: 2 })
  assert_equal [%w[Leaky#create x]],
               fields(capture.save, "--live").map { _1.values_at("request", "request_id") }
end

KTAP.test "a context that names what is not defined, or too high a number, is damage" do
  { [1, 0, 0, nil, nil, nil, 0] => /before its definition/,
    [0, 0, 1, nil, nil, nil, 0] => /before its definition/,
    [0, 10**12, 0, nil, nil, nil, 0] => /too high/, [0, 1] => /lacks a field/ }.each do |bad, why|
    result = report(Capture.new.sample(%w[a]).record(:context, *bad).save, "-ffolded")
    assert_equal ["a 1\n", 1], [result.out, result.status]
    assert_match why, result.err
  end
end

KTAP.test "top lists requests in place of methods" do
  rows = export(shop, "text", "--top", "--group-by=request").scan(/([\d.]+ m?s)  (request=.*)/)
  assert_equal [["1.25 s", "request=nil"], ["1.13 s", 'request="Orders#index"'],
                ["15.0 ms", 'request="Users#show"']], rows
end
