# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: tables.rb TABLE[:PART]...
# Measures and prints the tables of `make bench`, inside the counting guest.

require "etc"
require_relative "allocations"
require_relative "events"
require_relative "filters"
require_relative "machine"
require_relative "goals"
require_relative "mallocs"
require_relative "requests"
require_relative "sampling"
require_relative "server"

# One method a table.
class Tables < KTAP::Context
  include Allocations
  include Events
  include Filters
  include Goals
  include Machine
  include Mallocs
  include Requests
  include Sampling
  include Server

  MAX_STARTUP = 300_000_000
  # Of a sample's cost, from 20 busy processes to 200.
  MAX_GROWTH = { "first second" => 0, "steady state" => 0.10 }.freeze

  def startup
    heading "From the command to the first sample with a Ruby stack, in instructions",
            "target", "layout", "instructions", "goal"
    spinner = [*Ruby.debian.command("-e", "puts; $stdout.flush; loop {}")]
    child = launch(*spinner).tap(&:gets)
    startup_row("-p PID", "built-in", ["-p", child.pid])
    startup_row("-a", "built-in", ["-a"])
    child.kill
    startup_row("-- COMMAND", "built-in", ["--", *spinner[0..-2], "1_000_000.times {}"])
    dwarf_rows
  end

  def processes
    heading "A sample at #{RATE} Hz with -a, under 100 frames, in instructions",
            "when", "20 processes", "200 processes", "growth", "goal".rjust(20)
    MAX_GROWTH.zip(pool_costs(20), pool_costs(200)) do |(name, limit), few, many|
      growth = (many / few) - 1
      row name, commas(few), commas(many), format("%+.1f%%", growth * 100),
          verdict("at most #{percent(limit)}", growth <= limit)
    end
  end

  private

  # The target's own instructions are counted too, since it runs on the same CPU.
  def first_sample(target, env)
    from = Timed.now
    rprofctl!("record", "-d", "200ms", *target, env:)
    first = records.find { kinds(_1).include?("ruby") && _1["pid"] != Process.pid }
    first["time_ns"] - from if first && first["time_ns"] > from
  end

  # The clock leaps whenever the guest waits for a file of the host's, so the best run counts.
  def startup_row(name, layout, target, env = {})
    count = Array.new(4) do
      yield if block_given?
      first_sample(target, env)
    end.compact.min
    assert count, "no sample from: record #{target.join(' ')}"
    row name, layout, commas(count),
        layout == "built-in" && verdict(commas(MAX_STARTUP), count <= MAX_STARTUP)
  end

  def dwarf_rows
    child = launch(*Ruby.static("dwarf").command("-e", "puts; $stdout.flush; loop {}")).tap(&:gets)
    env = { "RPROF_OMIT_LAYOUTS" => "all", "RPROF_CACHE_DIR" => File.expand_path("cache") }
    startup_row("-p PID", "DWARF", ["-p", child.pid], env) { File.delete(*Dir["cache/*"]) }
    startup_row("-p PID", "cached DWARF", ["-p", child.pid], env)
  rescue KTAP::Skip => e
    puts "DWARF is left out: #{e.message}"
  end

  # In the first run each process is new; the steady state is the run after it. What the collector
  # has left at the end of each is added.
  def pool_costs(count)
    child = launch_bench("pool", count)
    timed(child)
    baseline = undisturbed { timed(child) }
    runs = nil
    session("-a") { runs = Array.new(2) { undisturbed { [timed(child), left_to_collect] } } }
    count_samples(*runs.map(&:first))
    child.kill
    runs.map { |run, left| run.cost(baseline) + left.fdiv(run.samples) }
  end

  def heading(title, *columns)
    @widths = columns.map { |column| [column.size, 12].max }
    puts "", title
    row(*columns)
  end

  def row(*cells)
    first, *rest = cells.zip(@widths).map { |cell, width| [(cell || "").to_s, width] }
    puts [first[0].ljust(first[1]), *rest.map { |text, width| text.rjust(width) }].join("  ").rstrip
  end

  def commas(number) = number.round.to_s.gsub(/(?<=\d)(?=(\d{3})+\z)/, ",")

  def percent(share, digits = 0) = format("%.#{digits}f%%", share * 100)

  def verdict(goal, met) = "#{goal}: #{met ? 'met' : 'MISSED'}"
end

$stdout.sync = true
puts "Linux #{Etc.uname[:release]}, #{RUBY_DESCRIPTION}"
ARGV.each do |table|
  Dir.mktmpdir("rprof-bench") do |dir|
    Dir.chdir(dir) { Tables.new.run { public_send(*table.split(":", 2)) } }
  end
rescue KTAP::Failure => e
  abort "#{table}: #{e.message}"
end
