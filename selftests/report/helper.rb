# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What the tests of rprof-report share.

require "zlib"
require_relative "../lib/rprofctl"
require_relative "capture"

FORMATS = %w[text jsonl folded svg stacks html speedscope firefox otlp pprof callgrind].freeze

# Those of workloads/cases/names_*.rb, and more that mean something to a terminal or a format.
ODD_NAMES = [
  "Odd#<=>", "Odd#[]=", "Odd#`", "semi;colon", "two words 42", %q(double" single' back\\slash),
  "<script>1 & 2</script>", "new\nline\ttab", "Café::Größe#計算", "🚀", "cafe\u0301", "長" * 300,
  "caf\xE9", "\x8F\x88\x97\x9D", "é\xE6\x97", "\e[2J\e]0;title\a", "\u009B31m", "\u202Eevil",
  "nul\0byte", "]]>", "&amp;", "\uFFFF", "pi 3.14", "space at end ", "%s%n", "literal \\x41"
].freeze

CONTROLS = /[\0-\x1F\x7F-\u009F\u202E\uFFFF]/

MS = 1_000_000
SECOND = 1000 * MS

# A capture that reaches its reader through a pipe, a part at each sync.
class Feed < Capture
  attr_accessor :pipe

  # Yields the end to read from.
  def open
    input, @pipe = IO.pipe
    yield(input).tap { input.close }
  end

  def sync(time) = record(:sync, time).flush

  def close = record(:end, @time).flush.pipe.close

  protected

  def flush
    @pipe.syswrite(bytes.slice!(0..))
    self
  end
end

# Mixed into every test.
module Report
  def report(*args, **options) = execute(Paths::REPORT, *args, **options)

  # What a format makes of a capture, of which there must be nothing to remark.
  def export(capture, format, *args)
    result = execute!(Paths::REPORT, capture.is_a?(Capture) ? capture.save : capture,
                      "--format", format, *args)
    assert_equal "", result.err, "stderr"
    assert result.out.valid_encoding?, "#{format} is not UTF-8"
    result.out
  end

  def parse_folded(text) = text.scan(/^(.*) (\d+)$/).to_h.transform_values(&:to_i)

  def folded(capture, *args) = parse_folded(export(capture, "folded", *args))

  def readable(output) = (output.b.start_with?("\x1F\x8B".b) ? Zlib.gunzip(output) : output).scrub

  def word(text) = Capture.word(text)

  # Each name is a method, called by main, in a file of the same name.
  def odd_capture
    ODD_NAMES.each_with_object(Capture.new) do |name, capture|
      capture.sample(["main", Capture.frame(name, name)], thread: [1, 2, name])
    end
  end

  def hex(text) = text.bytes.map { |byte| format("\\x%02X", byte) }.join

  def as_utf8(name) = name.scrub { |bytes| hex(bytes) }

  def as_shown(name) = as_utf8(name).gsub(CONTROLS) { |control| hex(control) }
end

KTAP::Context.include(Report)
