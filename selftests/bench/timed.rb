# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "stackprof"

# Runs a benchmark's work once for each line on stdin, and answers with when it began and ended.
#
# The line "stackprof HZ" has StackProf sample the work, and adds its count to the answer.
module Timed
  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  def self.serve
    $stdout.sync = true
    puts "ready"
    while (line = $stdin.gets)
      hz = line[/\Astackprof (\d+)/, 1]&.to_i
      GC.start
      start_stackprof(hz) if hz
      from = now
      yield
      to = now
      puts [from, to, hz && stop_stackprof].compact.join(" ")
    end
  end

  def self.start_stackprof(hertz)
    StackProf.start(mode: :wall, interval: 1_000_000 / hertz, raw: true)
  end

  def self.stop_stackprof
    StackProf.stop
    StackProf.results.fetch(:samples)
  end
end
