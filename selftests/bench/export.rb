#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: export.rb [samples | requests] [REPORT...]
# Times each format and report on a million samples and on ten million, and then on a hundred
# thousand requests and on a million. A REPORT is a row's name, such as html or --app.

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
# The options of each row. A diff compares the capture with itself.
FORMATS = %w[text folded svg callgrind pprof otlp html speedscope firefox jsonl stacks].freeze
SAMPLE_REPORTS = FORMATS.to_h { [_1, ["-f", _1]] }
                        .merge("--app" => %w[--app], "--callers" => %w[--callers /^Ab/],
                               "diff" => %w[--diff]).freeze
REQUEST_REPORTS = SAMPLE_REPORTS.merge(
  ["--requests", "--slowest 10", "--request C7#index", "--group-by request", "--group-by sql",
   "-f otlp --group-by request", "-f otlp --group-by file"].to_h { [_1, _1.split] }
).freeze
# Their memory grows with the samples.
TIMELINES = %w[html speedscope firefox jsonl stacks].freeze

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

  def initialize
    super
    event("wall", %i[state wait])
    NAMES.times { label("C#{_1}#index") }
    STATEMENTS.times { label(%(SELECT "t#{_1}".* FROM "t#{_1}" WHERE "t#{_1}"."id" = ? LIMIT ?)) }
    @head = bytes
    @rounds = Array.new(ROUNDS) { round(_1 % THREADS, _1 % NAMES) }
  end

  def write(path, requests)
    File.open(path, "wb") do |file|
      file.write(@head)
      requests.times { file.write(opening(_1), @rounds[_1 % ROUNDS]) }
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
def measure(*command, runs: 2)
  Array.new(runs) do
    system("/usr/bin/time", "-o", "cost", "-f", "%U %S %M", *command,
           out: File::NULL, err: "errors") or abort "#{command.join(' ')}: #{File.read('errors')}"
    user, kernel, kibibytes = File.read("cost").split.map(&:to_f)
    Cost.new(user + kernel, kibibytes * 1024 / 1e6)
  end.min_by(&:seconds)
end

# The cost on small.data, and on large.data, which has ten times as much.
def costs_of(options)
  { "small.data" => 2, "large.data" => 1 }.map do |path, runs|
    measure(Paths::REPORT, *options, *[path] * (options == %w[--diff] ? 2 : 1), runs:)
  end
end

def verdict(met) = met ? "met" : "MISSED"

def row(name, *cells) = puts(name.ljust(26) + cells.map { |cell| cell.rjust(10) }.join)

def megabytes(path) = "#{File.size(path) / 1_000_000} MB"

def cells(cost) = [format("%.2f s", cost.seconds), "#{cost.megabytes.round} MB"]

def growth(small, large, steady: true)
  times = large.seconds / small.seconds
  [format("%.1f", times), times <= 10 * SLACK && steady ? "linear" : "MISSED"]
end

def sample_row(name, options, gzip)
  small, large = costs_of(options)
  ratio = small.seconds / gzip.seconds
  steady = TIMELINES.include?(name) || large.megabytes <= SLACK * small.megabytes
  row name, *cells(small), format("%.2f", ratio),
      verdict(ratio <= MAX_RATIO && small.megabytes < MAX_MEGABYTES), *cells(large),
      *growth(small, large, steady:)
end

def sample_rows(reports)
  Profile.new.tap { _1.write("small.data", 1) }.write("large.data", 10)
  system(Paths::REPORT, "small.data", "-o", "small.folded", exception: true)
  gzip = measure("gzip", "-1", "-c", "small.folded")
  puts "", "A million samples of #{STACKS} stacks, and ten million; gzip -1 takes " \
           "#{cells(gzip).first} on their #{megabytes('small.folded')} of folded text"
  row "report", "CPU time", "memory", "to gzip", "goal", "10x: time", "memory", "times", "growth"
  reports.each { |name, options| sample_row(name, options, gzip) }
end

def request_rows(reports)
  Traffic.new.tap { _1.write("small.data", REQUESTS / 10) }.write("large.data", REQUESTS)
  puts "", "A hundred thousand requests, and a million in #{megabytes('large.data')}"
  row "report", "CPU time", "memory", "10x: time", "memory", "goal", "times", "growth"
  reports.each do |name, options|
    small, large = costs_of(options)
    row name, *cells(small), *cells(large),
        verdict(REQUEST_GOAL.all? { |what, most| large[what] < most }), *growth(small, large)
  end
end

TABLES = { "samples" => [:sample_rows, SAMPLE_REPORTS],
           "requests" => [:request_rows, REQUEST_REPORTS] }.freeze

$stdout.sync = true
tables, names = ARGV.partition { TABLES.key?(_1) }
unknown = names - REQUEST_REPORTS.keys
abort "export.rb: no row is called #{unknown.first}" if unknown.any?
Dir.mktmpdir("rprof-bench") do |dir|
  Dir.chdir(dir) do
    (tables.empty? ? TABLES : TABLES.slice(*tables)).each_value do |method, reports|
      reports = reports.slice(*names) if names.any?
      send(method, reports) if reports.any?
    end
  end
end
