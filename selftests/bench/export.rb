#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: export.rb [FORMAT...]
# Times each format on a million samples and on ten million.

require "tmpdir"
require_relative "../lib/paths"
require_relative "../report/capture"

SAMPLES = 1_000_000
STACKS = 100_000
METHODS = 5000
THREADS = 16
DEPTHS = 10..70
MAX_RATIO = 3
MAX_MEGABYTES = 200
# Time counts as linear, and memory as the same, up to this much more.
SLACK = 1.25

AGGREGATED = %w[text folded svg pprof].freeze
FORMATS = [*AGGREGATED, "html", "speedscope", "firefox", "jsonl", "stacks"].freeze

# A server's profile: each stack branches off the one before it, mostly near its inner end.
class Profile < Capture
  def initialize
    super
    @random = Random.new(1)
    event("cpu")
    THREADS.times { |n| record(:thread, 412, 413 + n, "puma srv tp #{n}") }
    METHODS.times do |n|
      name = Array.new(3) { Array.new(@random.rand(4..9)) { @random.rand(97..122).chr }.join }
      record(:function, 0, "#{name[0].capitalize}::#{name[1].capitalize}##{name[2]}",
             "/srv/app/lib/#{name[0]}/#{name[1]}.rb")
      4.times { |line| record(:frame, n, 2 * (line + 1)) }
    end
    STACKS.times.reduce(0) { |depth, _| branch(depth) }
  end

  # Each million is the same as the first.
  def write(path, millions)
    File.binwrite(path, bytes + (samples * millions) + "\x09\x01\x00".b)
  end

  private

  # Every stack has a sample, and a few have most. Capture#record is too slow for so many.
  def samples
    @samples ||= begin
      heads = Array.new(THREADS) { |n| [0, 2 * PERIOD / THREADS, n].map { encode(_1) }.join }
      stacks = Array.new(STACKS) { encode(_1) }
      SAMPLES.times.with_object("".b) do |n, all|
        fields = heads[n % THREADS] + stacks[n < STACKS ? n : STACKS * (@random.rand**4)]
        all << TYPES[:sample] << fields.size << fields
      end
    end
  end

  def branch(last_depth)
    dropped = @random.rand(500).zero? ? @random.rand(last_depth + 1) : @random.rand(1..5)
    shared = (last_depth - dropped).clamp(0..)
    count = (shared + @random.rand(1..5)).clamp(DEPTHS) - shared
    record(:stack, shared, count, *Array.new(count) { @random.rand(4 * METHODS) })
    shared + count
  end
end

Cost = Struct.new(:seconds, :megabytes)

# The least of some runs, in CPU time: a busy machine only ever adds to it.
def measure(*command, runs: 3)
  Array.new(runs) do
    system("/usr/bin/time", "-o", "cost", "-f", "%U %S %M", *command, out: File::NULL) or return
    user, kernel, kibibytes = File.read("cost").split.map(&:to_f)
    Cost.new(user + kernel, kibibytes * 1024 / 1e6)
  end.min_by(&:seconds)
end

def verdict(met) = met ? "met" : "MISSED"

def row(name, *cells) = puts(name.ljust(11) + cells.map { |cell| cell.rjust(11) }.join)

def format_row(name, gzip)
  one, ten = { "1.data" => 3, "10.data" => 1 }.map do |path, runs|
    measure(Paths::REPORT, path, "-f", name, runs:) or abort "#{name} failed on #{path}"
  end
  ratio = one.seconds / gzip.seconds
  growth = ten.seconds / one.seconds
  steady = !AGGREGATED.include?(name) || ten.megabytes <= SLACK * one.megabytes
  row name, format("%.2f s", one.seconds), format("%.2f", ratio), "#{one.megabytes.round} MB",
      verdict(ratio <= MAX_RATIO && one.megabytes < MAX_MEGABYTES), format("%.1f", growth),
      "#{ten.megabytes.round} MB", verdict(growth <= 10 * SLACK && steady)
end

$stdout.sync = true
Dir.mktmpdir("rprof-bench") do |dir|
  Dir.chdir(dir) do
    Profile.new.tap { _1.write("1.data", 1) }.write("10.data", 10)
    system(Paths::REPORT, "1.data", "-o", "1.folded", exception: true)
    gzip = measure("gzip", "-1", "-c", "1.folded") or abort "needs the packages time and gzip"
    puts "", "Exporting a million samples of #{STACKS} stacks; gzip -1 takes " \
             "#{format('%.2f', gzip.seconds)} s on their #{File.size('1.folded') / 1_000_000} MB " \
             "of folded text"
    row "format", "CPU time", "to gzip", "memory", "goal", "10x: time", "memory", "goal"
    (ARGV.empty? ? FORMATS : ARGV).each { |name| format_row(name, gzip) }
  end
end
