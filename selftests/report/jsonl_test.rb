#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The jsonl format, as Ruby's JSON reads it.

require_relative "helper"

KTAP.test "a sample is the documented object" do
  frames = [Capture.frame("Shop::Cart#total", "/app/cart.rb", 9), Capture.cfunc("Integer#times")]
  capture = Capture.new.sample(frames, time: 81_234_567, thread: [412, 415, "puma srv tp 001"])
  assert_equal <<~JSON.delete("\n"), export(capture, "jsonl").delete_suffix("\n")
    {"event":"cpu","time_ns":81234567,"pid":412,"tid":415,"thread":"puma srv tp 001",
    "weight":10000000,"frames":[
    {"label":"Integer#times","path":"/app/cart.rb","line":9,"kind":"cfunc"},
    {"label":"Shop::Cart#total","path":"/app/cart.rb","line":9,"kind":"ruby"}],"fields":{}}
  JSON
end

KTAP.test "a C method is placed at the nearest Ruby frame outside it, or nowhere" do
  each = Capture.cfunc("each")
  frames = [each, Capture.frame("a", "a.rb", -3), each, each, Capture.frame("b", "b.rb", 7), each,
            Capture.frame("(garbage collection)", nil, 0, kind: "gc")]
  sample, = parse_jsonl(export(Capture.new.sample(frames), "jsonl"))
  assert_equal [[nil, 0], *[["a.rb", -3]] * 3, *[["b.rb", 7]] * 2, [nil, 0]],
               (sample["frames"].reverse.map { |frame| frame.values_at("path", "line") })
end

KTAP.test "a C method whose caller is unknown is not placed further out" do
  frames = ["main", Capture.frame("(unknown: why)", nil, 0, kind: "unknown"), Capture.cfunc("each")]
  sample, = parse_jsonl(export(Capture.new.sample(frames), "jsonl"))
  assert_equal ["each", nil, 0], sample["frames"].first.values_at("label", "path", "line")
end

KTAP.test "records come in order of time, and ties in the capture's" do
  random = Random.new(1)
  written = Array.new(500) { |tid| [(2**62) + random.rand(100), tid] }
  capture = Capture.new
  written.each { |time, tid| capture.sample([], time:, thread: [1, tid, nil]) }
  samples = parse_jsonl(export(capture, "jsonl"))
  assert_equal written.sort, (samples.map { |sample| sample.values_at("time_ns", "tid") })
  assert_equal [nil, []], samples.first.values_at("thread", "frames")
end

KTAP.test "loss is a record that names its event and reason" do
  capture = Capture.new.sample(%w[a], time: 1).sample(%w[a], time: 9).lost(12, "nested", time: 5)
  assert_equal ["lost", 5, 12, { "event" => "cpu", "reason" => "nested" }],
               parse_jsonl(export(capture, "jsonl"))[1].values_at(*%w[event time_ns weight fields])
end

KTAP.test "odd names come back as they were, and no control reaches a terminal" do
  text = export(odd_capture, "jsonl")
  names = parse_jsonl(text).map { |s| [s["thread"], *s["frames"].first.values_at("label", "path")] }
  assert_equal ODD_NAMES.map { |name| [as_utf8(name)] * 3 }, names
  assert_equal [], text.delete("\n").scan(CONTROLS)
end

{ "v1" => "in version 1", "v2" => "in version 2", "arm64" => "on arm64" }.each do |name, how|
  KTAP.test "a capture that rprofctl wrote #{how} still reads the same" do
    assert_equal File.read("#{__dir__}/captures/#{name}.jsonl", encoding: "UTF-8"),
                 export("#{__dir__}/captures/#{name}.data", "jsonl")
  end
end
