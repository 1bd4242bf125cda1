# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Prints how many cache lines a sample touches in the portable core, by running lines.c.
# That bounds the cache misses, which the counting guest cannot show.

require "open3"
require "tempfile"
require_relative "../lib/paths"

SAMPLES = 100
CACHES = %w[--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=1048576,16,64].freeze
STOP = "Process.kill(:STOP, Process.pid)"
ROW = "%-12s %8s %14s %12s %14s\n"

# Besides <main>, the block and `kill`.
def deep(depth) = ["-r", "#{__dir__}/deep", "-e", "Deep.new.by_method(#{depth - 3}) { #{STOP} }"]

# Graphql stops where it completes a field of a query.
WORKS = { "10 frames" => deep(10), "100 frames" => deep(100), "1,000 frames" => deep(1000),
          "graphql" => ["-e", <<~RUBY] }.freeze
            calls = 0
            TracePoint.new(:call) do |point|
              #{STOP} if point.method_id == :coerce_result && (calls += 1) == 100
            end.enable
            load #{"#{__dir__}/graphql.rb".dump}
          RUBY

# The lines that each function of a cachegrind file missed in reading and in writing.
def misses(text)
  columns = text[/^events: (.*)/, 1].split.then { |names| %w[DLmr DLmw].map { names.index(_1) } }
  text.split(/^fn=/).drop(1).group_by { |part| part[/.*/] }.transform_values do |parts|
    rows = parts.join.scan(/^\d+ (.*)/).map { |(counts)| counts.split }
    columns.map { |column| rows.sum { |counts| counts[column].to_i } }
  end
end

# The depth, then the lines read in the target, and those read and written elsewhere.
def measure(count, work)
  Tempfile.create("cachegrind") do |file|
    out, err, status = Open3.capture3(
      "valgrind", "-q", "--tool=cachegrind", "--cachegrind-out-file=#{file.path}", *CACHES,
      "#{Paths::BUILD}/bench/lines", count.to_s, "/usr/bin/ruby", *work
    )
    abort err unless status.success?
    own = misses(File.read(file.path)).except("evict")
    [Integer(out), own.delete("read_target").first, *own.values.transpose.map(&:sum)]
  end
end

puts "", "The cache lines of 64 bytes that a walk and its write to the ring touch"
printf ROW, "work", "frames", "target's read", "own read", "own written"
WORKS.each do |name, work|
  (depth, *few), (_, *many) = [1, 1 + SAMPLES].map { |count| measure(count, work) }
  printf ROW, name, depth, *many.zip(few).map { |more, less| (more - less).fdiv(SAMPLES).round }
end
