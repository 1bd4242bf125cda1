#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What depends on Ruby's version is in one file, and what depends on the processor in a few.
# cost: 1

require_relative "../lib/ktap"
require_relative "../lib/paths"

SOURCES = Dir.glob("{ctl,include,module}/**/*.[ch]", base: Paths::ROOT).freeze

# The lines that match, outside the files and folders that are allowed to.
def strays(pattern, allowed)
  SOURCES.reject { _1.start_with?(*allowed) }.flat_map do |file|
    File.foreach("#{Paths::ROOT}/#{file}").with_index(1).filter_map do |line, number|
      "#{file}:#{number}: #{line.strip}" if line.match?(pattern)
    end
  end
end

KTAP.test "only the table of series compares Ruby's version" do
  comparison = Regexp.union(/\bRUBY_VERSION\(/,
                            /\bversion_number\)? ([<>]=?|[=!]=) /,
                            / ([<>]=?|[=!]=) [\w.>-]*\bversion_number\b/,
                            /\bRUBY_SERIES\(.*\) ([<>]=?|[=!]=) \d/,
                            /\bstr\w+\(.*version, "\d/)
  # layout.[ch] parse a version, and order the tables of offsets by their distance from it.
  wrong = strays(comparison, %w[ctl/inspect/ruby/series.c ctl/inspect/layout/layout.])
  assert wrong.empty?, "add a field to struct series instead:\n#{wrong.join("\n")}"
end

KTAP.test "only the processors' own folders know them" do
  homes = %w[module/base ctl/inspect/arch].product(%w[x86 arm64]).map { "#{_1}/#{_2}/" }
  wrong = strays(/x86|arm64|aarch64|\b([re]([abcd]x|[sbi]p|[sd]i)|x(29|30))\b/i,
                 [*homes, "module/base/arch.h"])
  assert wrong.empty?, wrong.join("\n")
end
