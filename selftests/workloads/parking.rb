# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Parks fibers under a scheduler or, given "threads", M:N threads, in each kind of wait. Each line
# on stdin releases them and parks new ones. After each step it prints, a line of JSON: the address
# and the backtrace of each that waits, or when each wait began and ended. Given "late", it waits
# for a line before it sets its scheduler.

require "json"

# A fiber scheduler with the least that Ruby asks of one.
class Loop
  def initialize
    @ready = []
    @readers = {}
    @timers = {}
  end

  def fiber(&block)
    Fiber.new(blocking: false, &block).tap(&:resume)
  end

  def block(_blocker, timeout = nil)
    @timers[Fiber.current] = now + (timeout * 1e9) if timeout
    Fiber.yield
    true
  end

  def unblock(_blocker, fiber)
    @ready << fiber
  end

  def kernel_sleep(duration = nil)
    block(nil, duration)
  end

  def fiber_interrupt(fiber, exception)
    fiber.raise(exception)
  end

  def io_wait(io, events, _timeout)
    @readers[io] = Fiber.current
    Fiber.yield
    events
  end

  def run
    until [@ready, @readers, @timers].all?(&:empty?)
      @ready.shift.resume until @ready.empty?
      poll unless @readers.empty? && @timers.empty?
    end
  end

  def poll
    timeout = @timers.values.min&.then { [_1 - now, 0].max / 1e9 }
    IO.select(@readers.keys, nil, nil, timeout)&.first&.each { @ready << @readers.delete(_1) }
    @timers.select { |_, at| at <= now }.each_key { @ready << _1 if @timers.delete(_1) }
  end
end

def now
  Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
end

# One round of waits. Each method's name starts with the kind of its wait.
class Round
  NAP = 0.2
  WAITS = %i[io_read lock_mutex sleep_queue sleep_condition].freeze

  attr_reader :times

  def initialize
    @times = {}
    @reader, @writer = IO.pipe
    @mutex = Mutex.new.lock
    @queue = Queue.new
    @condition = ConditionVariable.new
  end

  def io_read
    @reader.read(1)
  end

  def lock_mutex
    @mutex.lock.unlock
  end

  def sleep_queue
    @queue.pop
  end

  def sleep_condition
    Mutex.new.then { |own| own.synchronize { @condition.wait(own) } }
  end

  def sleep_nap
    sleep(NAP)
  end

  def start(name)
    work = proc do
      @times[name] = [now]
      send(name)
      @times[name] << now
    end
    return Fiber.schedule(&work) if Fiber.scheduler

    Thread.new(&work).tap { |thread| Thread.pass until thread.stop? }
  end

  def release
    @writer.write("x")
    @mutex.unlock
    @queue << 1
    @condition.signal
  end
end

def report(object)
  $stdout.syswrite("#{JSON.generate(object)}\n")
end

if ARGV.delete("late")
  report({})
  $stdin.gets
end
Fiber.set_scheduler(Loop.new) unless ARGV.first == "threads"
# A fiber that no scheduler has parked, one that has yet to start, and one that has ended.
others = [[1, 2].each.tap(&:next), Fiber.new { nil }, Fiber.new { nil }.tap(&:resume)]

loop do
  round = Round.new
  waiters = Round::WAITS.to_h { [_1, round.start(_1)] }
  report(waiters.transform_values { [_1.inspect[/0x\h+/], _1.backtrace] })
  exit! unless $stdin.gets && others

  naps = [round.start(:sleep_nap)]
  round.release
  Fiber.scheduler ? Fiber.scheduler.run : (waiters.values + naps).each(&:join)
  report(round.times)
end
