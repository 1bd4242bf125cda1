#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What holds for every output of rprof-report: formats, diffs, traces and top alike.
# cost: 2

require_relative "helper"

OUTPUTS = [*FORMATS.map { |format| ["-f", format] }, %w[--summary], %w[--top], %w[--trace],
           %w[--trace -f jsonl], %w[--annotate main], %w[--group-by class --lines --fold-gems],
           *%w[text svg folded].map { |format| ["--diff", "test.data", "-f", format] }].freeze

ATTACK = "</script><b>;\e[2J\u009B\u202E\n\xFF"

# The most that a reader takes: far more than rprofctl writes of a value.
LONGEST = 65_536

# The text is in each place where a capture has one; a name or a path has the rest of it.
def hostile(text = ATTACK)
  rest = text.b.byteslice(0, LONGEST - 10)
  stack = [Capture.frame("main", text), Capture.frame(text, "/gems/#{rest.tr('/', '-')}/x")]
  values = { class: word(text), message: text, reason: word(text), cycle: 1,
             text => Capture.object(text), why: Capture.unreadable(text) }
  capture = Capture.new.record(:process, 1, text, text).record(:container, text)
  %w[raise alloc gc wall].each do |type|
    capture.event(type + rest, values.keys, type:)
    capture.full(type + rest, stack, 5, values, thread: [1, 2, text])
  end
  capture.lost(1, text, event: "raise#{rest}").notice(text).save
end

def large
  (1..3000).each_with_object(Capture.new) do |n, capture|
    capture.sample([Capture.frame("main", "app.rb", n), "method_#{n}"])
  end.full("raise", [], 1, { class: nil }).save
end

KTAP.test "a target's text stays text" do
  path = hostile
  # Protobuf is not text. The tests of these two look at the strings inside.
  (OUTPUTS - [%w[-f otlp], %w[-f pprof]]).each do |args|
    result = execute!(Paths::REPORT, path, *args)
    text = result.out + result.err
    assert text.valid_encoding?, "#{args} is not UTF-8"
    assert_equal [], text.delete("\n\t").scan(CONTROLS), args.inspect
    assert !result.out.include?("</script><b>"), "markup in #{args}" if (args & %w[svg html]).any?
  end
  assert_equal [2], (parse_folded(report(path, "-ffolded").out).keys.first(1).map { _1.count(";") })
end

KTAP.test "the longest texts that a capture may have arrive whole" do
  text = "x" * LONGEST
  path = hostile(text)
  OUTPUTS.each { assert readable(execute!(Paths::REPORT, path, *_1).out)[text], "not in #{_1}" }
end

KTAP.test "a stack is written whole, even if its text is larger than memory" do
  long = "x" * 20_000
  frames = (1..900).flat_map { [Capture.frame(long, "a.rb", _1), Capture.cfunc("c#{_1}")] }
  path = Capture.new.sample(frames).sample(frames.first(1)).save
  capped = ->(*args) { execute!(Paths::REPORT, path, *args, rlimit_data: 16 << 20).out }
  stacks = [frames, frames.first(1)].map { |stack| stack.map(&:label) }
  places = stacks.map { |stack| stack.map.with_index { |label, at| [(at / 2) + 1, label] }.reverse }

  found = parse_jsonl(capped["-fjsonl"]).map { |it| it["frames"].map { [_1["line"], _1["label"]] } }
  assert places == found, "jsonl differs"
  lines = places.flatten(1).map { |line, label| "    a.rb:#{line}:in '#{label}'\n" }
  assert lines == capped["-fstacks"].lines.grep(/\A /), "stacks differs"
  assert lines.values_at(0..2, -1) == capped["--trace"].lines.grep(/\A /), "the trace differs"
  assert stacks.reverse.map { "#{_1.join(';')} 1\n" }.join == capped["-ffolded"], "folded differs"
end

KTAP.test "a notice is passed on" do
  path = Capture.new.full("raise", %w[main], 1, { class: nil }).notice("not seen").save
  OUTPUTS.each do |args|
    result = execute!(Paths::REPORT, path, *args)
    assert_includes readable(result.out) + result.err, "not seen", args.inspect
  end
end

KTAP.test "a full disk is an error, and leaves the old file unless that is a running log" do
  path = large
  OUTPUTS.each do |args|
    File.write("old", "precious")
    [report(path, *args, out: "/dev/full"),
     report(path, *args, "-o", "old", rlimit_fsize: 400)].each do |result|
      assert_equal 1, result.status, args.inspect
      assert_match(/cannot write .*make room.*\n\z/, result.err)
    end
    size = (args & %w[--top --trace]).any? ? 400 : "precious".size
    assert_equal [size, %w[old test.data]], [File.size("old"), Dir.children(".").sort]
  end
end

KTAP.test "a reader that leaves early is no error" do
  path = large
  IO.pipe do |reader, out|
    reader.close
    OUTPUTS.each { |args| assert_equal 0, report(path, *args, out:).status, args.inspect }
  end
end

KTAP.test "the input is never overwritten" do
  bytes = File.binread(path = hostile)
  OUTPUTS.each do |args|
    assert_refused report(path, *args, "-o", path), 1, /capture being read/
    assert_refused report(path, *args, out: [path, "a"]), 1, /capture being read/
  end
  assert_equal bytes, File.binread(path)
end
