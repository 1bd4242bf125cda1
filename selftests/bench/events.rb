# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The tables of wall, gc, raise and method:, mixed into Tables.
module Events
  MAX_SWITCH_COST = 60
  MAX_METHOD_SLOWDOWN = 0.001
  # Leaves wall's ticks out of what is measured.
  NO_TICKS = 1

  def events
    heading "One recorded event, in instructions", "event", "count", "unprobed", "added"
    { "method:Happenings#call" => ["call", 20_000], "raise" => ["raise_one", 5000],
      "gc" => ["collect", 200], "wall" => ["wait", 5000] }.each do |event, (kind, count)|
      child = launch_bench("happenings", kind, count)
      baseline, run = with_and_without(child, "-e", event, "-p", child.pid)
      row event[/\w+/], commas(count), commas(baseline.elapsed.fdiv(count)),
          commas((run.elapsed - baseline.elapsed).fdiv(count))
      child.kill
    end
  end

  def bystanders
    heading "What an event costs those that it is not about", "event", "bystander", "cost", "goal"
    other_methods_row
    other_processes_row
  end

  private

  def with_and_without(child, *options)
    timed(child)
    baseline = timed(child)
    run = nil
    session(*options, rate: NO_TICKS) do
      # The first run sends the names. What the collector has left at the end is added.
      2.times { run = undisturbed { timed(child).tap { _1.to += left_to_collect } } }
    end
    [baseline, run]
  end

  def other_methods_row
    child = launch_bench("happenings", "call", 3_000_000)
    baseline, run = with_and_without(child, "-e", "method:Happenings#unused", "-p", child.pid)
    slowdown = run.elapsed.fdiv(baseline.elapsed) - 1
    row "method:", "other methods", percent(slowdown, 3),
        verdict(percent(MAX_METHOD_SLOWDOWN, 1), slowdown < MAX_METHOD_SLOWDOWN)
    child.kill
  end

  def other_processes_row
    count = 20_000
    target = launch_bench("happenings", "call", 1)
    baseline, run = with_and_without(launch_bench("happenings", "wait", count),
                                     "-e", "wall", "-p", target.pid)
    cost = (run.elapsed - baseline.elapsed).fdiv(2 * count)
    row "wall", "a switch", commas(cost), verdict(MAX_SWITCH_COST, cost <= MAX_SWITCH_COST)
  end
end
