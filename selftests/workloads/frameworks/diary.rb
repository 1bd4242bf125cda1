# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What a workload has done, by its own account: a line of diary.tsv for each request, job or test.

module Diary
  FILE = File.open("diary.tsv", "a")
  # A slow guest is sampled less often, and so must work for longer.
  SLOWNESS = Integer(ENV.fetch("DIARY_SLOWNESS", 1))

  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  def self.work(seconds)
    goal = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + (seconds * SLOWNESS)
    200.times { _1 } while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < goal
    goal
  end

  # Runs the block, and then works for `seconds` of CPU.
  def self.span(name, seconds, id = nil)
    from = now
    yield if block_given?
    work(seconds)
    FILE.syswrite("#{[Thread.current.native_thread_id, from, now, name, id].join("\t")}\n")
  end
end
