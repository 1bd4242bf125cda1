# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: heap.rb [rails] [OBJECTS...]
# Prints what reading a heap costs, inside the counting guest.

require_relative "heaps"
require_relative "machine"

# What the heap commands cost for each object, and how that grows with the heap.
class HeapTable < KTAP::Context
  include HeapCosts
  include Machine

  ROW = "%-8s %9s #{'%9s ' * 7} %s\n".freeze
  COLUMNS = %i[objects dump_all dump summary from_json stop bytes copy].freeze
  # In a heap ten times as large, an object may cost this much more.
  MAX_GROWTH = 1.1

  def print_table(heaps)
    puts "", "Reading a heap, for each object: instructions, and bytes of memory"
    printf ROW, "heap", "objects", "dump_all", "dump", "summary", "of JSON", "stop", "bytes",
           "with copy", "goals missed"
    printf ROW, "goal", "", "", *GOALS.values, "", ""
    row "Rails", start_heap("rails") if heaps.delete("rails")
    rows, queries = heaps.map do |size|
      child = small_objects(Integer(size))
      costs = row("entries", child)
      [costs, query_costs(child, costs).tap { child.kill }]
    end.transpose
    return if heaps.size < 2

    print_growth(heaps, queries)
    print_memory(rows.first, rows.last)
  end

  private

  def row(name, child)
    costs = heap_costs(child)
    missed = GOALS.keys.select { costs[_1] > GOALS[_1] }.map { TITLES[_1] }
    printf ROW, name, *costs.values_at(*COLUMNS), missed.empty? ? "none" : missed.join(", ")
    costs
  end

  def query_costs(child, costs)
    kept = ask(child, "address", "Commands::KEPT")
    heap "dump", "-p", child.pid, "-o", "before.json"
    queries = { "summary" => %w[summary], "why CLASS" => %w[why Commands::Entry],
                "why ADDR" => ["why", kept], "refs" => ["refs", kept], "roots" => %w[roots],
                "refs --to" => ["refs", kept, "--to"], "diff" => %w[diff before.json],
                "valid" => ["valid", kept] }
    queries.transform_values { heap_run(*_1, "-p", child.pid).first / costs[:objects] }
           .merge("dump" => costs[:dump], "summary -i" => costs[:from_json])
           .tap { File.delete("before.json") }
  end

  # The line through the peaks of two heaps.
  def print_memory(small, large)
    first, last = [small, large].map { _1[:bytes] * _1[:objects] }
    each = (last - first) / (large[:objects] - small[:objects])
    fixed = (first - (each * small[:objects])) / 1_000_000
    puts "", "Peak memory is #{fixed} MB, and #{each} bytes for each object: " \
             "#{each <= GOALS[:bytes] ? 'met' : 'MISSED'}"
  end

  def print_growth(sizes, costs)
    puts "", "Each query, in instructions for each object"
    line = "%-10s #{'%10s ' * sizes.size} %s\n"
    printf line, "query", *sizes, "growth"
    costs.first.each_key do |query|
      each = costs.map { _1[query] }
      printf line, query, *each, each.last <= each.first * MAX_GROWTH ? "linear" : "MISSED"
    end
  end
end

$stdout.sync = true
heaps = ARGV.empty? ? %w[rails 150_000 1_500_000] : ARGV
Dir.mktmpdir("rprof-bench") { |dir| Dir.chdir(dir) { HeapTable.new.run { print_table(heaps) } } }
