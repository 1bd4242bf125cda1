# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: false

# Runs the method that each line of stdin names, with a count, and answers with the objects that
# the VM counted meanwhile. The comment on a line that allocates is its name in the tests.

Kept = Class.new
Junk = Class.new
KEPT = [] # rubocop:disable Style/MutableConstant

# The work.
module Allocs
  module_function

  def leak(count)
    i = 0
    while (i += 1) <= count
      if (i % 10).zero?
        KEPT << Kept.new # kept
      else
        Junk.new # junk
      end
    end
  end

  def churn(count)
    count.times { Junk.new } # churn
  end

  # Each of these begins its line, where the pc of an old Ruby is still on the line before.
  def literals(count)
    count.times do |i|
      a = "text" # string
      b = [1, 2] # array
      c = { a: 1 } # hash
      d = [] # empty
      e = {} # blank
      [a, b, c, d, e, i] # list
    end
  end

  def kinds(count)
    count.times do
      proc {} # proc
      Time.at(1) # time
      _ = "x" * 300 # wide
      Thread::Mutex.new # mutex
    end
  end

  # Three sites in a rhythm that divides a page, in two sizes of slot. The last is slow.
  def rhythm(count)
    wide = "x" * 50
    (count / 12).times do
      6.times { Junk.new } # often
      4.times { wide * 2 } # sized
      2.times { 12.times {} && Kept.new } # seldom
    end
  end

  # The threads take turns far more often than a page runs out.
  def relay(count)
    there = Thread::Queue.new
    back = Thread::Queue.new
    worker = Thread.new { back << 50.times { Kept.new } while there.pop } # worker
    (count / 100).times do
      there << 50.times { Junk.new } # boss
      back.pop
    end
    there << nil
    worker.join
  end

  # A ring holds some 130 of these stacks.
  # Two outer lines take turns, so that a sample seldom shares its deep stack with the last.
  def deep(count)
    (count / 100).times do
      descend(1000, 50)
      descend(1000, 50)
    end
  end

  def descend(depth, count)
    depth.zero? ? churn(count) : descend(depth - 1, count)
  end

  def fail_often(count)
    count.times do
      raise IOError
    rescue IOError
      next
    end
  end

  # Leaves no stray reference on the machine's stack, which the GC scans.
  def collect(_ = 0)
    Array.new(3) { [[Object.new.inspect]].flatten }
    GC.start
  end

  def drop(count)
    KEPT.fill(nil, 0, count)
    collect
  end

  def compact(_)
    GC.compact
  end

  def addresses(_)
    require "objspace"
    puts KEPT.compact.map { |object| ObjectSpace.dump(object)[/0x\h+/] }.join(" ")
  end

  def child(count)
    Process.wait(fork do
      drop(KEPT.size)
      leak(count)
      collect
      exit!
    end)
  end

  def jobs(count)
    count.times do
      churn(137)
      Process.wait(fork { churn(1400).then { exit! } })
    end
  end

  # The child serves the requests from here on.
  def worker(_)
    sleep if fork
  end

  def restart(_)
    exec "true"
  end

  def daemon(_)
    Process.daemon(true, true)
  end
end

$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  name, count = line.split
  before = GC.stat(:total_allocated_objects)
  Allocs.public_send(name, count.to_i)
  puts GC.stat(:total_allocated_objects) - before
end
