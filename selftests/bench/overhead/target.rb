# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The Ruby that is probed. Each line on stdin is a method of Target and its arguments, and gets one
# line in answer.

require_relative "../deep"
require_relative "calls"

def probed = nil

# What rig.rb can ask for.
class Target
  EMPTY_PROBES = "/sys/kernel/debug/rprof_bench"
  # <main>, `public_send`, `time`, its block and the C function.
  FIXED_FRAMES = 5

  # The cycles of each of `count` calls, under `depth` frames. `send` takes no frame.
  def time(call, depth, *args)
    fixed = FIXED_FRAMES + (call == "method" ? 1 : 0)
    Deep.new.by_method(depth - fixed) { return send("time_#{call}", *args) }
  end

  # The two clocks.
  def now = [cycles_now, Process.clock_gettime(Process::CLOCK_MONOTONIC_RAW, :nanosecond)]

  def addresses = [vm_address, watched_address]

  # 0, or the number of the error.
  def arm(probe, argument)
    @probe = File.open("#{EMPTY_PROBES}/#{probe}", "r+")
    @probe.syswrite(argument.to_s)
    0
  rescue SystemCallError => e
    disarm
    e.errno
  end

  def state = @probe.pread(64, 0).split

  def disarm = @probe&.close
end

$stdout.sync = true
target = Target.new
while (line = $stdin.gets)
  words = line.split.map { |word| Integer(word, exception: false) || word }
  puts Array(target.public_send(*words)).join(" ")
end
