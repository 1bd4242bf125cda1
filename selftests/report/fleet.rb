# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test play the session to rprof-report --fleet.

require_relative "helper"

# Mixed into every test.
module Fleet
  def origin = @origin ||= Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  # A time of the session, which is now beginning.
  def at(seconds) = origin + (seconds * SECOND).round

  def session(start = 0) = Capture.new.record(:start, at(start), 1)

  # A session with one sample in each second: s0, s1 and so on.
  def seconds(count) = count.times.reduce(session) { _1.sample(["s#{_2}"], time: at(_2 + 0.5)) }

  # Intervals are a second long, and waits are settled as often.
  def fleet(*args)
    launch(Paths::REPORT, "--fleet", "--every-ns", SECOND, "--settle-ns", SECOND, "--keep", 100,
           "--spool-bytes", 32 << 20, *args)
  end

  # Sends what has been added to the capture since the last time, and then a sync or end record.
  def stream(child, capture, type, seconds)
    child.write(capture.record(type, at(seconds)).bytes.slice!(0..))
    child
  end

  def run_fleet(capture, seconds, *args) = stream(fleet(*args), capture, :end, seconds).finish
end

KTAP::Context.include(Fleet)

# Captures are not lines.
class Processes::Child # rubocop:disable Style/ClassAndModuleChildren
  def write(bytes) = @in.write(bytes)
end
