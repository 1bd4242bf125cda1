# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# From one line of input to the next, calls Steady#beat on stacks that hardly ever repeat. Then it
# prints how often. Another thread sleeps all along. With an argument, a third calls usleep(3) with
# it again and again, and how often is printed too.
class Steady
  def beat
    Process.ppid
  end

  def left(depth)
    step(depth - 1)
  end

  def right(depth)
    step(depth - 1)
  end

  def step(depth)
    return beat if depth.zero?

    rand(2).zero? ? left(depth) : right(depth)
  end

  def doze
    sleep
  end

  def nap_while(microseconds)
    usleep = Fiddle::Function.new(Fiddle::Handle["usleep"], [Fiddle::TYPE_INT], Fiddle::TYPE_INT)
    naps = 0
    naps += 1 while yield && usleep.call(microseconds).zero?
    naps
  end
end

require "fiddle" if ARGV.any?
$stdout.sync = true
steady = Steady.new
Thread.new { steady.doze }.then { |dozer| Thread.pass until dozer.stop? }
puts "ready"
$stdin.gets
reader = Thread.new { $stdin.gets }
napper = Thread.new { steady.nap_while(Integer(ARGV[0])) { reader.alive? } } if ARGV.any?
beats = 0
while reader.alive?
  steady.step(20)
  beats += 1
end
puts [beats, *napper&.value].join(" ")
sleep
