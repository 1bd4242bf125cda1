# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Has a deadlock, and a thread in each other kind of wait. After a line on stdin, two more spin.
def named(name)
  Thread.new do
    Thread.current.name = name
    yield
  end
end

first = Mutex.new
second = Mutex.new
turn = Queue.new
left = named("left") { first.synchronize { turn.pop && second.lock } }
named("right") { second.synchronize { turn.pop && first.lock } }
Thread.pass until turn.num_waiting == 2
2.times { turn << 1 }

pipes = Array.new(3) { IO.pipe }
named("behind") { first.lock }
named("joiner") { left.join }
named("reader") { pipes[0][0].read(1) }
named("selector") { IO.select([pipes[1][0], pipes[2][0]]) }
named("napper") { sleep 3600 }
named("popper") { Queue.new.pop }
Thread.pass until turn.empty? && (Thread.list - [Thread.main]).all?(&:stop?)

$stdout.sync = true
puts "hung"
$stdin.gets
2.times { |n| named("spin #{n}") { loop { nil } } }
$stdin.read
