# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The table of alloc and free, mixed into Tables.
module Allocations
  MAX_ALLOC_SLOWDOWN = 0.05
  MAX_COMPACT_RATIO = 1.3

  def allocations
    heading "The graphql workload under alloc, in instructions with the collector's",
            "options          ", "objects", "added to each", "slowdown", "goal"
    child = launch_bench("graphql")
    timed(child)
    baseline = timed(child)
    ["-e alloc", "-e alloc -e free"].each do |options|
      allocations_row(options, child, baseline)
    end
  end

  def compaction
    heading "GC.compact under alloc, in instructions",
            "options          ", "unprobed", "ratio", "goal"
    child = launch_bench("compaction")
    baseline = in_fork(child) { timed(child) }
    ["-e alloc", "-e alloc -e free"].each do |options|
      run = nil
      in_fork(child) { session(*options.split, "-p", child.pid) { run = timed(child) } }
      ratio = run.elapsed.fdiv(baseline.elapsed)
      row options, commas(baseline.elapsed), ratio.round(2),
          options == "-e alloc" && verdict(MAX_COMPACT_RATIO, ratio <= MAX_COMPACT_RATIO)
    end
  end

  private

  # The first run sends the names. What the collector has left at the end of the second is added.
  def allocations_row(options, child, baseline)
    id = start_session(*options.split, "-p", child.pid)
    timed(child)
    sessions
    run = timed(child)
    left = left_to_collect
    objects = rprofctl!("stop", id).err[/of the (\d+) objects/, 1].to_i / 2

    added = run.elapsed - baseline.elapsed + left
    slowdown = added.fdiv(baseline.elapsed)
    goal = verdict(percent(MAX_ALLOC_SLOWDOWN), slowdown <= MAX_ALLOC_SLOWDOWN)
    row options, commas(objects), commas(added.fdiv(objects)), percent(slowdown, 1),
        options == "-e alloc" && goal
  end
end
