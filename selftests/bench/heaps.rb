# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "../lib/heaps"

# Measures the heap commands for each object, mixed into a context that has Machine.
module HeapCosts
  # In instructions, and last in bytes.
  GOALS = { dump: 2000, summary: 3000, from_json: 5000, stop: 250, bytes: 120 }.freeze
  TITLES = { dump: "heap dump", summary: "heap summary -p", from_json: "heap summary -i",
             stop: "the stop under --pause", bytes: "peak bytes" }.freeze
  SMALL_OBJECTS = 500_000
  HEAP_GOALS = { "Rails" => %i[dump summary from_json stop],
                 "small objects" => %i[summary from_json stop bytes] }.freeze
  JSON_FILE = "ruby.json"
  # prctl(PR_SET_THP_DISABLE, 0)
  ALLOW_HUGE_PAGES = [157, 41, 0, 0, 0, 0].freeze

  private

  # Rows of the table of the goals.
  def heap_goals
    HEAP_GOALS.each do |name, keys|
      child = name == "Rails" ? start_heap("rails") : small_objects(SMALL_OBJECTS)
      costs = heap_costs(child).tap { child.kill }
      row "dump_all, an object of #{name}", commas(costs[:dump_all]), ""
      GOALS.slice(*keys).each do |key, limit|
        goal "#{TITLES[key]}, #{name}", commas(costs[key]), commas(limit), costs[key] <= limit
      end
    end
  end

  # A heap of a Struct and a String for each entry.
  def small_objects(count) = start_heap("commands").tap { ask _1, "keep", count / 2 }

  def objects_of(child) = number(heap("summary", "-p", child.pid).out[/^[\d,]+(?= objects)/])

  # By the keys of GOALS, and :objects, :dump_all and :copy. All but the first are for one object.
  def heap_costs(child)
    # Ruby turns them off for itself and all that it starts. A shell does not.
    syscall(*ALLOW_HUGE_PAGES)
    ask child, "collect"
    costs = { dump_all: instructions { ask child, "dump_only", File::NULL } }
    objects = objects_of(child)
    ask child, "dump_only", JSON_FILE
    runs = { dump: ["dump", "-p", child.pid], summary: ["summary", "-p", child.pid],
             from_json: ["summary", "-i", JSON_FILE] }.transform_values { heap_run(*_1) }
    File.delete(JSON_FILE)
    costs.merge!(runs.transform_values(&:first), bytes: runs.values.map(&:last).max)
    costs[:copy] = heap_run("dump", "-p", child.pid, "--pause").last
    costs[:stop] = stop_of(child)
    costs.transform_values { _1 / objects }.merge(objects:)
  end

  # The instructions, and the peak memory of whichever program is largest.
  def heap_run(*args)
    command = [Paths::RPROFCTL, "heap", *args, "-o", File::NULL]
    spent = instructions { execute!(Fixtures.program("time"), "-f", "%M", "-o", "peak", *command) }
    [spent, Integer(File.read("peak")) * 1024]
  end

  # From the first thread's seizure to the end of its tracer, by the kernel's own tracepoints.
  def stop_of(child)
    tracing = "/sys/kernel/tracing"
    execute("mount", "-t", "tracefs", "none", tracing)
    events = %w[syscalls/sys_enter_ptrace sched/sched_process_exit].map do |event|
      "#{tracing}/events/#{event}/enable"
    end
    File.write("#{tracing}/trace", "")
    events.each { File.write(_1, "1") }
    heap "dump", "-p", child.pid, "--pause", "-o", File::NULL
    events.each { File.write(_1, "0") }
    trace = File.read("#{tracing}/trace")
    tracer, from = assert_match(/-(\d+) .* ([\d.]+): sys_ptrace/, trace).captures
    to = assert_match(/-#{tracer} .* ([\d.]+): sched_process_exit/, trace)[1]
    ((to.to_r - from.to_r) * 1e9).round
  end
end
