#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The otlp format, as OpenTelemetry's own classes read it.
# cost: 5

require_relative "otlp"

PERIOD = Capture::PERIOD
TRACE = "0af7651916cd43dd8448eb211c80319c"
SPAN = "b7ad6b7169203331"
THREAD = { "thread.id" => 415, "thread.name" => "main" }.freeze

def profiles(capture, *args, path: "test.otlp")
  assert_equal "", execute!(Paths::REPORT, capture.save, "-o", path, *args).err
  otlp_profiles(File.binread(path))
end

def by_leaf(profile, &) = profile.samples.to_h { [_1.stack.last.name, yield(_1)] }

KTAP.test "random stacks keep their weights, each in the resource of its process" do
  random = Random.new(6)
  expected = Hash.new { |all, pid| all[pid] = Hash.new(0) }
  capture = Capture.new
  1000.times do
    names = Array.new(random.rand(1..6)) { "m#{random.rand(3)}" }
    expected[pid = random.rand(1..3)][names] += PERIOD * (count = random.rand(1..3))
    capture.sample(names.map { Capture.frame(_1, "#{_1}.rb", random.rand(2)) },
                   count:, thread: [pid, random.rand(1..3), "t"])
  end
  found = profiles(capture)
  assert expected.sort == found.map { [_1.resource["process.pid"], _1.stacks] }, "the sums differ"
  found.each { assert_equal nil, _1.samples.uniq! { |each| each.to_a.first(3) }, "equal samples" }
end

KTAP.test "a profile has its process, its time and its period, and frames their place and type" do
  capture = Capture.new.record(:start, 5 * SECOND, 1_700_000_000 * SECOND)
                   .record(:process, 412, "puma 6.4 [shop]", "3.4.1").record(:container, "f00d")
  stack = [Capture.frame("Cart#total", "/app/cart.rb", 9), Capture.cfunc("IO#read"),
           Capture.native("read", "libc.so.6"), Capture.frame("vfs_read", nil, 0, kind: "kernel")]
  profile, = profiles(capture.sample(stack, time: 8 * SECOND), "--from", "1s", path: "x.otlp.pb")
  assert_equal({ "service.name" => "puma", "process.title" => "puma", "process.pid" => 412,
                 "process.runtime.name" => "ruby", "process.runtime.version" => "3.4.1",
                 "container.id" => "f00d" }, profile.resource)
  assert_equal [1_700_000_001 * SECOND, 2 * SECOND, PERIOD],
               profile.raw.values_at("time_unix_nano", "duration_nano", "period").map(&:to_i)
  assert_equal profile.raw["sample_type"], profile.raw["period_type"]
  assert_equal [["Cart#total", "/app/cart.rb", 9, "ruby"], ["IO#read", "/app/cart.rb", 9, "ruby"],
                ["read", "libc.so.6", 0, "native"], ["vfs_read", "", 0, "kernel"]],
               profile.samples[0].stack.map(&:to_a)
end

KTAP.test "each event is a profile, and fields keep their types" do
  capture = Capture.new.sample(%w[a]).full("alloc", %w[a], 10, { class: word("Hash"), bytes: 40 })
  fields = { rows: 0, ok: false, share: 0.5, sku: "A17", none: nil, "thread.id": 1 }
  found = profiles(capture.full("query", %w[a], 1, fields))
  object = THREAD.merge("class" => "Hash", "bytes" => [40, "By"])
  assert_equal [["cpu:nanoseconds", THREAD, PERIOD], ["alloc_objects:count", object, 10],
                ["alloc_space:bytes", object, 400],
                ["query:count",
                 THREAD.merge("rows" => 0, "ok" => false, "share" => 0.5, "sku" => "A17"), 1]],
               (found.map { [_1.type, _1.samples[0].attributes, _1.samples[0].value] })
  assert_equal %w[query:count], profiles(Capture.new.sample(%w[a]).full("query", %w[a]), "-equery")
    .map(&:type)
end

KTAP.test "a sample is linked to its span, and has its request and its statement" do
  capture = Capture.new.sample(%w[idle])
  capture.context(1, "Orders#index", id: "f00d", trace_id: TRACE, span_id: SPAN).sample(%w[view])
  capture.statement("SELECT ?").sample(%w[query])
  capture.context(2, "MailJob", trace_id: TRACE.upcase, span_id: "00000000000000fF").sample(%w[job])
  profile, = profiles(capture.context.sample(%w[after]))
  assert_equal({ "idle" => nil, "view" => [TRACE, SPAN], "query" => [TRACE, SPAN],
                 "job" => [TRACE, "00000000000000ff"], "after" => nil }, by_leaf(profile, &:link))
  request = { "request" => "Orders#index", "request_id" => "f00d" }
  assert_equal({ "idle" => {}, "view" => request, "query" => request.merge("sql" => "SELECT ?"),
                 "job" => { "request" => "MailJob", "request_id" => "2" }, "after" => {} },
               by_leaf(profile) { _1.attributes.except(*THREAD.keys) })
end

# After 20,000, samples with ids are written as they are read.
KTAP.test "very many requests keep their ids, links and stacks" do
  capture = Capture.new
  expected = (1..10_100).flat_map do |n|
    thread = [1 + (n % 2), 7, "worker"]
    link = [format("%032x", n), format("%016x", n)]
    capture.context(n, "C#{n % 3}", thread:, id: "r#{n}", trace_id: link[0], span_id: link[1])
    capture.sample(["m#{n / 50}"], thread:).statement("q#{n % 5}", thread:).sample(%w[sql], thread:)
    [["m#{n / 50}", nil], ["sql", "q#{n % 5}"]].map { [thread[0], *_1, "C#{n % 3}", "r#{n}", link] }
  end
  found = profiles(capture).flat_map do |profile|
    profile.samples.map do |sample|
      [profile.resource["process.pid"], sample.stack.last.name,
       *sample.attributes.values_at("sql", "request", "request_id"), sample.link]
    end
  end
  assert expected.tally == found.tally, "#{(expected - found).first(3)} are missing"
end

KTAP.test "very many requests are grouped by a file's short name, which is known at the end" do
  frame = Capture.frame("Order#total", "/srv/shop/app/models/order.rb")
  capture = (1..20_100).reduce(Capture.new) { |all, n| all.context(n, "C").sample([frame]) }
  samples = profiles(capture, "--group-by", "file").first.samples
  assert_equal({ "file=app/models/order.rb" => 20_100 }, samples.map { _1.stack.first.name }.tally)
  assert_equal (1..20_100).to_a, samples.map { Integer(_1.attributes["request_id"]) }.sort
end

KTAP.test "ids that are not valid make no link, and stay attributes" do
  pairs = [[TRACE, nil], [nil, SPAN], ["0" * 32, SPAN], [TRACE, "0" * 16], [TRACE.chop, SPAN],
           [TRACE, "#{SPAN}0"], [TRACE.sub("a", "g"), SPAN]]
  capture = pairs.reduce(Capture.new) do |all, (trace_id, span_id)|
    all.context(trace_id:, span_id:).sample(["#{trace_id}-#{span_id}"])
  end
  assert_equal pairs.to_h { [_1.join("-"), [nil, *_1]] },
               by_leaf(profiles(capture)[0]) {
                 [_1.link, *_1.attributes.values_at("trace_id", "span_id")]
               }
end

KTAP.test "odd names are text, wherever they come from" do
  capture = ODD_NAMES.each_with_index.reduce(Capture.new) do |all, (name, index)|
    thread = [1 + index, 2, name]
    all.record(:process, 1 + index, "ruby", name).record(:container, name)
    all.context(1 + index, name, thread:, id: name, sql: name)
    all.sample([Capture.frame(name, name)], thread:)
  end
  texts = profiles(capture).map do |profile|
    sample, = profile.samples
    [*sample.stack[0].to_a.first(2), *sample.attributes.except("thread.id").values,
     *profile.resource.values_at("process.runtime.version", "container.id")]
  end
  assert_equal ODD_NAMES.map { [as_shown(_1)] * 8 }, texts
end

KTAP.test "loss, notices and a stack without frames are shown" do
  found = profiles(Capture.new.sample([]).lost(3).notice("the JIT hides calls", event: "cpu"))
  assert_equal [["ruby", { ["(no Ruby frames)"] => PERIOD }],
                ["rprof", { ["(lost: ring_full)"] => 3 * PERIOD }]],
               (found.map { [_1.resource["service.name"], _1.stacks] })
  assert_equal({ "pprof.profile.comment" => ["cpu: the JIT hides calls"] }, found[0].attributes)
end

KTAP.test "an empty capture, and 10,000 frames" do
  assert_equal [], profiles(Capture.new.tap { _1.event("cpu") })
  names = Array.new(10_000) { "m#{_1}" }
  assert profiles(Capture.new.sample(names))[0].stacks == { names => PERIOD }, "the stack differs"
end
