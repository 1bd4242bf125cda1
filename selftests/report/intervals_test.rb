#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A session's stream is cut into intervals, of which a directory keeps the latest.
# cost: 3

require_relative "fleet"
require_relative "pprof"

def files = Dir["out/rprof-*"]

def entries(path) = parse_jsonl(execute!(Paths::REPORT, path, "-fjsonl").out)

def leaves = files.map { |path| entries(path).map { labels(_1).first } }

KTAP.test "the first and the last interval leave arming and disarming out of their length" do
  capture = seconds(3).record(:recording, 0, at(0.25), 0).record(:sync, at(2))
  run_fleet(capture.record(:recording, 0, at(0.25), at(2.6)), 2.9, "--output", "out")
  assert_equal ["750.0 ms", "1.00 s", "600.0 ms"],
               files.map { execute!(Paths::REPORT, "--diff", _1, _1).out[/, (\S+ m?s) long/, 1] }
end

KTAP.test "each record is in its own interval, whole, in whatever order it comes" do
  random = Random.new(6)
  capture = session.record(:process, 7, "puma", "3.4.1").notice("mind the JIT", time: at(0))
  5.times do |second|
    Array.new(200) { at(second + random.rand(0.001..1.9)) }.uniq.each do |time|
      frames = Array.new(random.rand(5)) { Capture.frame(*ODD_NAMES.sample(2, random:), _1) }
      thread = [7, random.rand(1..3), "t"]
      case random.rand(10)
      when 0 then capture.lost(2, time:)
      when 1..3 then capture.full("e", frames, 3, { a: :b, n: random.rand }, time:, thread:)
      else capture.sample(frames, time:, thread:)
      end
    end
    capture.record(:sync, at(second + 1))
  end
  samples = entries(capture.save(time: at(5.95)))

  assert_equal "rprofctl: intervals written to out: 6\n",
               fleet("--output", "out").tap { _1.write(capture.bytes) }.finish.err
  files.each_with_index do |path, index|
    expected = samples.select { (at(index)..at(index + 1)).cover?(_1["time_ns"]) }
    assert expected == entries(path), "interval #{index} differs"
    assert_equal "rprofctl: mind the JIT\n", report(path, "-fjsonl").err
    assert_equal 0o600, File.stat(path).mode & 0o777
  end
end

KTAP.test "an interval is written once a sync has passed it, and a late record is not lost" do
  capture = seconds(2)
  child = stream(fleet("--output", "out"), capture, :sync, 1.6)
  wait_until("the first interval") { files.any? }
  assert_equal [%w[s0]], leaves
  stream(child, capture.sample(%w[late], time: at(0.9)), :end, 3.5).finish
  assert_equal [%w[s0], %w[late s1], [], []], leaves
end

KTAP.test "a wait is divided among its intervals" do
  capture = session.tap { _1.event("wall", %i[state]) }.record(:sync, at(2.2))
  capture.full("wall", %w[sleep], 2 * SECOND, { state: :blocked }, time: at(2.25))
  run_fleet(capture, 3, "--output", "out")
  assert_equal([[0.75], [1.0], [0.25]],
               files.map { |path| entries(path).map { _1["weight"].fdiv(SECOND) } })
end

KTAP.test "a collector that was held up for many intervals loses nothing" do
  capture = session.full("wall", %w[sleep], 90 * SECOND, { state: :blocked }, time: at(90))
  run_fleet(capture, 90, "--output", "out")
  assert_equal [SECOND] * 90, parse_jsonl(export(files.first, "jsonl", *files.drop(1)))
    .map { _1["weight"] }
end

KTAP.test "only the latest are kept, and no other file is touched" do
  others = %w[notes.txt rprof-old.data rprof.data rprof-20200101T000000.000Z.pb.gz]
  FileUtils.mkdir("out")
  FileUtils.touch([*others, "rprof-20200101T000000.000Z.data"].map { "out/#{_1}" })
  run_fleet(seconds(6), 6, "--output", "out", "--keep", 2)
  FileUtils.rm(others.map { "out/#{_1}" })
  assert_equal [%w[s4], %w[s5]], leaves
  assert_equal 2, Dir.children("out").size
end

KTAP.test "files are named by their time, and may be in any format" do
  before = Time.now.utc.tap { origin }
  run_fleet(seconds(2), 2, "--output", "out", "--format", "pprof")
  assert_equal [[%w[s0]], [%w[s1]]], files.map { pprof_stacks(path: _1).keys }
  *date, second = assert_match(/-(\d{4})(..)(..)T(..)(..)(..\.\d{3})Z\.pb\.gz/, files[0]).captures
  assert (before - 1..Time.now).cover?(Time.utc(*date, second.to_r)), "#{files.first} at #{before}"

  run_fleet(session, 1, "--output", "idle", "--format", "svg")
  assert_match(/<svg/, File.read(*Dir["idle/*.svg"]))
end

KTAP.test "one session follows another in the stream, and one that is killed keeps its samples" do
  child = stream(fleet("--output", "out"), seconds(1), :end, 1)
  child.write(session(1.1).sample(%w[next], time: at(1.2)).bytes)
  assert_equal 0, child.finish.status
  assert_equal [%w[s0], %w[next]], leaves
end

KTAP.test "a directory that cannot be used is refused at once" do
  File.write("file", "")
  assert_refused fleet("--output", "file").finish, 1, /cannot write in file: Not a directory/
  assert_refused fleet("--output", "no/such").finish, 1, %r{cannot create no/such}
  assert_refused fleet("--output", "out", "--format", "gif").finish, 2, /gif.*pprof/

  stream(fleet("--output", "out"), seconds(1), :sync, 1.5)
  wait_until("the first interval") { files.any? }
  assert_refused fleet("--output", "out").finish, 1, /another session/
end

KTAP.test "record refuses options that make no sense, before it starts anything" do
  { %w[--every 10s] => /-o DIR, --push URL/, %w[--every 1ms -o out] => /100ms to 30m/,
    %w[--keep 3 -o out] => /--keep needs .*--every/, %w[--every 1 -o out --keep 0] => /from 1/,
    %w[--every 1 -o out --label a=b] => /--label .*--push/, %w[--every 1 --push x] => /https:/,
    %w[--every 1 --push x -f svg] => /--format .*-o DIR/, %w[--every 1 -o out -f gif] => /gif/,
    %w[--format gif] => /gif.*pprof/, %w[--every 1 -o out --user no-one] => /no user no-one/,
    %w[--every 1 -o out --user root] => /without sudo/ }.each do |args, message|
    sudo = { "SUDO_UID" => Rprofctl::NOBODY.to_s, "SUDO_GID" => Rprofctl::NOBODY.to_s }
    assert_refused rprofctl("record", *args, "--", "touch", "ran", env: sudo), 2, message
  end
  assert_equal [], Dir.children(".")
end
