# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "socket"
require_relative "../lib/targets"
require_relative "timed"

# Measures in the counting guest, where one CPU does one instruction a nanosecond.
module Machine
  RATE = 1000

  # One run of a workload's timed work. `samples` is set when it was sampled.
  Run = Struct.new(:from, :to, :samples) do
    def elapsed = to - from

    # What the run took beyond `baseline`, for each sample.
    def cost(baseline) = (elapsed - baseline.elapsed).fdiv(samples)
  end

  def launch_bench(name, *args, ruby: Ruby.debian)
    launch(*ruby.command("#{__dir__}/#{name}.rb", *args, gems: true)).tap(&:gets)
  end

  def tell(child, request)
    child.puts(request)
    child.gets
  end

  def timed(child, request = "") = Run.new(*tell(child, request).split.map(&:to_i))

  # The instructions that the whole machine executes during the block. The clock also advances
  # while nothing runs, as when `stop` waits for an RCU grace period.
  def instructions
    before = busy_clock
    yield
    busy_clock - before
  end

  # This process's own GC must not count.
  def undisturbed
    GC.disable
    yield
  ensure
    GC.enable
  end

  # The instructions that the only session has yet to spend on what it has sampled, which it then
  # does. It is asked as `dump` asks it: starting that command would be noisier than the answer.
  def left_to_collect
    socket = Dir["/run/rprof/*.sock"].fetch(0)
    first, second = Array.new(2) { instructions { UNIXSocket.open(socket) { (_1 << "y").read } } }
    [first - second, 0].max
  end

  # Runs the block in a session.
  def session(*target, rate: RATE)
    id = start_session("-F", rate, *target)
    yield
    rprofctl!("stop", id)
  end

  # Gives each run its number of samples with a Ruby stack, from the last session's capture.
  def count_samples(*runs)
    times = []
    IO.popen([Paths::RPROFCTL, "dump", "-f", "jsonl"], "rb") do |io|
      io.each_line do |line|
        times << line[/"time_ns":(\d+)/, 1].to_i if line.include?('"kind":"ruby"')
      end
    end
    runs.each { |run| run.samples = times.count { |time| time.between?(run.from, run.to) } }
  end

  private

  def busy_clock
    timers = File.read("/proc/timer_list")
    timers[/^now at (\d+)/, 1].to_i - timers.scan(/_sleeptime *: (\d+)/).flatten.sum(&:to_i)
  end
end
