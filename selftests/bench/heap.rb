# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: heap.rb [rails] [OBJECTS...]
# Prints what reading a heap costs, inside the counting guest.

require_relative "../lib/heaps"
require_relative "machine"

# What a dump and a summary cost for each object, in instructions and in memory.
class HeapTable < KTAP::Context
  include Machine

  MAX_INSTRUCTIONS = 4200
  MAX_BYTES = 150
  ROW = "%-10s %10s %10s %10s %10s %10s %10s  %s\n"

  def print_table(heaps)
    puts "", "Reading a heap, for each object: instructions, and bytes of memory"
    printf ROW, "heap", "objects", "dump_all", "dump", "its bytes", "summary", "its bytes", "goal"
    row "Rails", start_heap("rails"), memory_goal: false if heaps.delete("rails")
    child = start_heap("commands")
    kept = 0
    heaps.each do |size|
      kept = Integer(ask(child, "keep", (Integer(size) / 2) - kept))
      row "entries", child, memory_goal: true
    end
  end

  private

  def row(name, child, memory_goal:)
    ask child, "collect"
    theirs = instructions { ask child, "dump_only", File::NULL }
    count = number(heap("summary", "-p", child.pid).out[/[\d,]+/])
    costs = [theirs, *measure("dump", child), *measure("summary", child)].map { _1 / count }
    met = costs[1] < MAX_INSTRUCTIONS && (!memory_goal || costs.values_at(2, 4).max <= MAX_BYTES)
    goal = "#{MAX_INSTRUCTIONS}#{" and #{MAX_BYTES}" if memory_goal}: #{met ? 'met' : 'MISSED'}"
    printf ROW, name, count, *costs, goal
  end

  # The memory is the peak of whichever of the two programs is larger.
  def measure(query, child)
    command = [Paths::RPROFCTL, "heap", query, "-p", child.pid, "-o", File::NULL]
    spent = instructions { execute!(Fixtures.program("time"), "-f", "%M", "-o", "peak", *command) }
    [spent, Integer(File.read("peak")) * 1024]
  end
end

$stdout.sync = true
heaps = ARGV.empty? ? %w[rails 500_000 5_000_000] : ARGV
Dir.mktmpdir("rprof-bench") { |dir| Dir.chdir(dir) { HeapTable.new.run { print_table(heaps) } } }
