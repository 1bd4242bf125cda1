#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A gzipped capture reads as the plain one does.
# cost: 1

require_relative "helper"

def plain
  random = Random.new(6)
  capture = Capture.new.record(:start, 0, 1)
  3000.times { capture.sample(["main", "m#{random.rand(50)}"], time: _1 * MS) }
  capture.save("plain.data")
end

def write(bytes) = "test.data".tap { File.binwrite(_1, bytes) }

def zipped = execute!("gzip", "-c", plain).out.b

KTAP.test "every report of a gzipped capture is that of the plain one" do
  forms = [File.binread(plain), zipped]
  [*FORMATS.map { ["-f", _1] }, %w[--trace], %w[--top], %w[--diff test.data]].each do |options|
    outputs = forms.map { execute!(Paths::REPORT, *options, write(_1)).to_a }
    assert outputs[0] == outputs[1], options.join(" ")
  end
end

KTAP.test "rprofctl takes it from a pipe, in several members, and beside a plain one" do
  bytes = File.binread(plain)
  write(Zlib.gzip(bytes[0, 5000]) + Zlib.gzip(bytes[5000..]))
  piped = execute!("sh", "-c", 'cat test.data | "$0" dump - plain.data -f folded', Paths::RPROFCTL)
  assert_equal folded("plain.data").transform_values { _1 * 2 }, parse_folded(piped.out)
end

KTAP.test "one that is cut short gives its whole records" do
  result = report(write(zipped.then { _1[0, _1.size / 2] }), "-f", "folded")
  assert_equal 0, result.status
  assert_match(/cut short/, result.err)
  assert parse_folded(result.out).values.sum.between?(1000, 2000), result.out
end

KTAP.test "one that is corrupt is an error" do
  result = report(write(zipped.tap { _1.setbyte(-6, _1.getbyte(-6) ^ 1) }))
  assert_equal 1, result.status
  assert_match(/gzip data is corrupt/, result.err)
end

KTAP.test "no report is written over one" do
  assert_refused report(plain, "-o", write(zipped)), 1, /is a capture, and would be lost/
end
