# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Fires probes as fast as it can. A line such as "500 getppid yields" starts rounds of those calls
# under 500 frames, and the next line ends them. It then answers with the number of rounds, and
# aborts if a call gave a wrong result. After the line "fork", a child answers with its pid, and
# goes on alone while its parent waits.
class Hot
  ONE = [1].freeze
  BATCH = 20
  # With a backtrace of its own, an exception costs the same at any depth.
  ERROR = ArgumentError.new("expected").tap { |error| error.set_backtrace([]) }
  PARENT = Process.ppid

  def getppid; Process.ppid == PARENT; end

  def yields; ONE.reverse_each { nil }.equal?(ONE); end

  # sched_yield()
  def passes; syscall(Processor::CALLS[:sched_yield]).zero?; end

  def allocates; Object.new.instance_of?(Object); end

  # Each object is made under a deep stack that differs from the last one's at its outer end.
  def dives
    dive(1000)
    dive(1000)
  end

  def dive(depth); depth.zero? ? allocates : dive(depth - 1); end

  # Between probes, this keeps their traps from being most of the time on a fast machine.
  def works
    count = 0
    count += 1 while count < 1000
    true
  end

  def raises
    raise ERROR
  rescue ArgumentError => e
    e.equal?(ERROR)
  end

  # A block would call rb_yield.
  def run(depth, names)
    return run(depth - 1, names) if depth.positive?

    calls = 0
    batch = BATCH * names.size
    until (calls % batch).zero? && calls.positive? && $stdin.wait_readable(0)
      send(names[calls % names.size]) or abort "a wrong result"
      calls += 1
    end
    calls / names.size
  end
end

require "io/wait"
require_relative "processor"
$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  next fork ? exit(Process.wait2.last.success?) : puts(Process.pid) if line == "fork\n"

  depth, *names = line.split
  rounds = Hot.new.run(Integer(depth), names)
  $stdin.gets
  puts rounds
end
