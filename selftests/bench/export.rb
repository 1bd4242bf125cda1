#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: export.rb [FORMAT...]
# Times each format on a million samples and on ten million. The FORMAT "requests" times the
# reports on a million requests.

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

REQUESTS = 1_000_000
REQUEST_GOAL = { seconds: 10, megabytes: 500 }.freeze
REQUEST_REPORTS = ["-f text", "--requests", "--slowest 10", "--group-by request",
                   "--group-by sql", "--request C7#index"].freeze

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

# The same stacks, in requests of eight wall records: three ticks, three queries, a wait for the
# GVL, and the wait for the next request. Each has an id, a trace and a span. A name has its own
# share of the stacks, and a stack has one statement.
class Traffic < Profile
  NAMES = 200
  STATEMENTS = 1000
  ROUNDS = 1000 * THREADS

  def write(path)
    event("wall", %i[state wait])
    NAMES.times { label("C#{_1}#index") }
    STATEMENTS.times { label(%(SELECT "t#{_1}".* FROM "t#{_1}" WHERE "t#{_1}"."id" = ? LIMIT ?)) }
    File.binwrite(path, bytes)
    rounds = Array.new(ROUNDS) { round(_1 % THREADS, _1 % NAMES) }
    File.open(path, "ab") do |file|
      REQUESTS.times { file.write(opening(_1), rounds[_1 % ROUNDS]) }
      file.write("\x09\x01\x00")
    end
  end

  private

  # Capture#record is too slow for so many.
  def opening(index)
    fields = [index % THREADS, index + 1, (index % NAMES) + 1].map { encode(_1) }.join <<
             format("%%%<index>036x!%<index>032x\x11%<index>016x\0", index:)
    [TYPES[:context], fields.size, fields].pack("CCa*")
  end

  def round(thread, name)
    @bytes = "".b
    3.times do
      wall(thread, stack_of(name), "running", nil)
      stack = stack_of(name)
      record(:statement, thread, NAMES + (stack % STATEMENTS) + 1)
      wall(thread, stack, "blocked", "io").record(:statement, thread, 0)
    end
    wall(thread, stack_of(name), "gvl", nil).record(:context, thread, 0, 0, 0, 0, 0, 0)
    wall(thread, 0, "blocked", "sleep").bytes
  end

  def stack_of(name) = (STACKS / NAMES * (name + (@random.rand**4))).to_i

  def wall(thread, stack, *words)
    weight = words.first == "running" ? PERIOD : @random.rand(1..PERIOD)
    record(:full_sample, 1, 2 * weight, thread, stack, weight, 2,
           *words.flat_map { value(_1 && Capture.word(_1)) })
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

def request_rows
  Traffic.new.write("requests.data")
  puts "", "Reporting on a million requests, in #{File.size('requests.data') / 1_000_000} MB"
  row "report".ljust(26), "CPU time", "memory", "goal"
  REQUEST_REPORTS.each do |options|
    cost = measure(Paths::REPORT, "requests.data", *options.split, runs: 1) or abort options
    row options.ljust(26), format("%.2f s", cost.seconds), "#{cost.megabytes.round} MB",
        verdict(REQUEST_GOAL.all? { |what, most| cost[what] < most })
  end
end

def format_rows(names)
  Profile.new.tap { _1.write("1.data", 1) }.write("10.data", 10)
  system(Paths::REPORT, "1.data", "-o", "1.folded", exception: true)
  gzip = measure("gzip", "-1", "-c", "1.folded") or abort "needs the packages time and gzip"
  puts "", "Exporting a million samples of #{STACKS} stacks; gzip -1 takes " \
           "#{format('%.2f', gzip.seconds)} s on their #{File.size('1.folded') / 1_000_000} MB " \
           "of folded text"
  row "format", "CPU time", "to gzip", "memory", "goal", "10x: time", "memory", "goal"
  names.each { |name| format_row(name, gzip) }
end

$stdout.sync = true
Dir.mktmpdir("rprof-bench") do |dir|
  Dir.chdir(dir) do
    names = ARGV.empty? ? [*FORMATS, "requests"] : ARGV
    format_rows(names - ["requests"]) unless names == ["requests"]
    request_rows if names.include?("requests")
  end
end
