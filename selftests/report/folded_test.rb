#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The folded format, as flamegraph.pl reads it.

require "cgi"
require_relative "helper"

# From Debian's libdevel-nytprof-perl.
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"

def unescape(name) = name.b.gsub(/\\x(\h\h)/) { Regexp.last_match(1).hex.chr }

KTAP.test "stacks that differ only in lines or paths are one line" do
  capture = Capture.new.sample(%w[main b], count: 2).sample(%w[main]).sample([], count: 4)
  capture.sample([Capture.frame("main", "app.rb", 2), Capture.frame("b", "other.rb")], count: 3)
  capture.sample(%w[main a a]).lost(7).lost(1).lost(9, "nested")
  assert_equal <<~TEXT, export(capture, "folded")
    (no Ruby frames) 4
    main 1
    main;a;a 1
    main;b 5
    (lost: ring_full) 8
    (lost: nested) 9
  TEXT
end

KTAP.test "random stacks are counted exactly" do
  random = Random.new(2)
  stacks = Array.new(2000) { Array.new(random.rand(1..6)) { %w[a b c].sample(random:) } }
  capture = stacks.each_with_object(Capture.new) { |stack, each| each.sample(stack) }
  assert_equal stacks.tally.sort.map { |stack, count| "#{stack.join(';')} #{count}\n" }.join,
               export(capture, "folded")
end

KTAP.test "the bytes of odd names can be recovered" do
  names = export(odd_capture, "folded").scan(/^main;([^;\n]*) 1$/).flatten
  assert_equal ODD_NAMES.map(&:b).sort, names.map { |name| unescape(name) }.sort
end

KTAP.test "flamegraph.pl finds one frame for each odd name" do
  KTAP.missing "needs the package libdevel-nytprof-perl" unless File.exist?(FLAMEGRAPH)

  File.write("odd.folded", export(odd_capture, "folded"))
  result = execute!("perl", FLAMEGRAPH, "odd.folded")
  assert_equal "", result.err
  # It may cut a drawn label inside a character, so its output is read as bytes.
  frames = result.out.b.scan(%r{<title>(.*) \((\d+) samples, [\d.]+%\)</title>})
  # It turns every name's angle brackets into parentheses.
  expected = ODD_NAMES.map { |name| [name.b.tr("<>", "()"), 1] } +
             %w[all main].product([ODD_NAMES.size])
  assert_equal expected.sort,
               frames.map { |name, count| [unescape(CGI.unescapeHTML(name)), count.to_i] }.sort
end

KTAP.test "memory does not grow with the number of samples" do
  bytes = Capture.new.sample(%w[main a]).bytes
  last_sample = bytes[-6..]
  File.binwrite("long.data", bytes + (last_sample * 5_000_000))
  result = report("long.data", "--format=folded", rlimit_data: 16 << 20)
  assert_equal "main;a 5000001\n", result.out
end
