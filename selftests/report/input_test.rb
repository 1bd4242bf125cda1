#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What rprof-report makes of its options, and of captures that are cut, damaged or newer.

require_relative "helper"

def two_events
  capture = Capture.new
  capture.event("kprobe:idle")
  capture.sample(%w[a]).sample(%w[b], event: "yield").lost(5, event: "yield").save
end

KTAP.test "what is no capture gets one line, and no output file" do
  Dir.mkdir("directory")
  { empty: "", script: "puts 'no capture'\n", stub: "\x89RPROF" }.each { File.write(_1.to_s, _2) }
  { "empty" => /is empty.*rprofctl record/, "script" => /not an rprof capture.*rprofctl record/,
    "stub" => /header.*again/, "directory" => /is a directory; name/, "missing" => /No such file/,
    Capture.new(version: 3).save => /version 3.*upgrade/ }.each do |path, cause|
    assert_refused report(path, "--output", "out.svg"), 1, /#{path}/, cause
  end
  assert_refused report("--name", "theirs.data", in: "script"), 1, /theirs\.data is not/
  assert_equal %w[directory empty script stub test.data], Dir.children(".").sort
end

KTAP.test "a capture may come through a pipe" do
  result = execute!("sh", "-c", 'cat "$1" | "$0" --format folded', Paths::REPORT,
                    Capture.new.sample(%w[a], count: 50_000).save)
  assert_equal "a 50000\n", result.out
end

KTAP.test "a cut capture gives its whole records, and a note unless its session is live" do
  File.binwrite("cut.data", Capture.new.sample(%w[a], count: 3).bytes.chop)
  result = report("cut.data", "--format=folded")
  assert_equal ["a 2\n", 0], [result.out, result.status]
  assert_match(/\Arprofctl: cut.data has no end record.*\n\z/, result.err)
  assert_equal "a 2\n", export("cut.data", "folded", "--live-session")
end

{
  "type 0" => [0],
  "lacks a field" => [:sample, 0, 0],
  "before its definition" => [:sample, 0, 0, 0, 1],
  "over 64 bits" => [:sample, 0, 2**64, 0, 0],
  "over 32 bits" => [:thread, 2**32, 0, nil],
  "runs past its record" => [:thread, 1, 1, 100],
  "text is too long" => [:thread, 1, 1, "x" * 65_537],
  "record is too long" => [99, "x" * (2**20)],
  "too many fields" => [:event, "e", 0, 1, "e", 49],
  "more values than" => [:full_sample, 0, 0, 0, 0, 1, 1, 4, 0],
  "container has no process" => [:container, "id"],
  "shares frames" => [:stack, 2, 0],
  "too deep" => [:stack, 1, 65_536, *[0] * 65_536]
}.each do |damage, record|
  KTAP.test "damage gives what came before, and fails: #{damage}" do
    capture = Capture.new.sample(%w[a])
    offset = capture.bytes.size
    result = report(capture.record(*record).sample(%w[b]).save, "--format=folded")
    assert_equal ["a 1\n", 1], [result.out, result.status]
    assert_match(/\Arprofctl: test.data is damaged at byte #{offset} .*#{damage}.*\n\z/, result.err)
  end
end

KTAP.test "too many events, or data after the end, are damage too" do
  capture = Capture.new.tap { |each| 257.times { |n| each.event("e#{n}") } }
  assert_match(/more definitions/, report(capture.save).err)
  assert_match(/follows the end/, report(Capture.new.record(:end, 0).save).err)
end

KTAP.test "a later release's records, fields and kinds are skipped" do
  later = Capture.new(extra: [5, "more"]).record(200, "x" * 300)
  later.sample(["a", Capture.frame("b", kind: 77)]).lost(1)
  today = Capture.new.sample(["a", Capture.frame("b", kind: "unknown")]).lost(1)
  assert_equal export(today, "jsonl"), export(later, "jsonl")
end

KTAP.test "counts of loss saturate" do
  capture = Capture.new.lost(2**63).lost(2**63).lost(1)
  assert_equal "(lost: ring_full) #{(2**64) - 1}\n", export(capture, "folded")
end

KTAP.test "a format of one event takes the first with samples, and says so" do
  result = report(two_events, "--format=folded")
  assert_equal ["a 1\n", 0], [result.out, result.status]
  assert_match(/here cpu;.*-e.*: kprobe:idle, cpu, yield\n\z/, result.err)
end

KTAP.test "--event keeps one event and its loss" do
  assert_equal "b 1\n(lost: ring_full) 5\n", export(two_events, "folded", "--event=yield")
  assert_equal %w[cpu], (parse_jsonl(export(two_events, "jsonl", "-ecpu")).map { _1["event"] })
  assert_equal %w[yield], export(two_events, "text", "--event=yield").scan(/^(\S+): /).flatten
end

KTAP.test "wrong usage exits with 2" do
  path = two_events
  assert_refused report(path, "--event=gc", "-o", "x"), 2, /'gc'.*kprobe:idle, cpu, yield/
  assert_refused report(path, "--format=xml"), 2, /'xml'.*#{FORMATS.join(', ')}/
  assert_refused report(path, "--colour"), 2, /--colour: unknown option/
  assert_refused report(path, "--format"), 2, /--format: needs a value/
  assert_refused report("--trace", path, path), 2, /only one/
  assert_equal [path], Dir.children(".")
end
