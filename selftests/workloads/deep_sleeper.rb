# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Waits under a deep stack. A line such as "900 again" descends that many frames of one method, and
# "900 new" as many methods that never ran before. Down there it answers each further line with the
# time, until it reads "up".
class Sleeper
  def again(depth)
    depth > 1 ? again(depth - 1) : answer
  end

  def new(depth)
    steps = (1...depth).map { |n| "def step#{n} = step#{n + 1}\n" }.join
    Class.new(Sleeper) { class_eval("#{steps}def step#{depth} = answer", __FILE__, 1) }.new.step1
  end

  def answer
    puts Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) until $stdin.gets == "up\n"
  end
end

$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  depth, how = line.split
  Sleeper.new.public_send(how, Integer(depth))
end
