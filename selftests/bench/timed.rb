# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Debian's build of it loads only in Debian's Ruby.
require "stackprof" if RUBY_PLATFORM.end_with?("linux-gnu")

# Runs a benchmark's work on request. Each line on stdin gets one in answer:
#
#   (empty)       does the usual rounds of work; answers with when they began and ended
#   rounds N      the same for N rounds, from the heap as it is
#   fork          a copy of the process takes over; answers with its pid
#   exit          the copy ends, and the original answers
#   thread        starts a sleeping thread, as NUMA balancing spares a process that has only one
#   stackprof HZ  starts StackProf
#   save PATH     stops it, and writes its results
module Timed
  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  def self.serve(rounds: 1)
    $stdout.sync = true
    puts "ready"
    while (line = $stdin.gets)
      verb, argument = line.split
      next puts(send("on_#{verb}", argument)) unless verb.nil? || verb == "rounds"

      GC.start unless verb
      left = Integer(argument || rounds)
      from = now
      yield while (left -= 1) >= 0
      puts "#{from} #{now}"
    end
  end

  def self.on_fork(_)
    return Process.wait(@copy) if (@copy = fork)

    GC.start
    Process.pid
  end

  def self.on_thread(_) = Thread.new { sleep }.object_id

  def self.on_exit(_) = exit!(true)

  def self.on_stackprof(hertz)
    StackProf.start(mode: :wall, interval: 1_000_000 / Integer(hertz), raw: true)
  end

  def self.on_save(path)
    StackProf.stop
    StackProf.results(path)
    path
  end
end
