# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Starts its arguments as a command at the first line of input. At the second, it calls getppid(2)
# from a deep stack as often as the line says, and answers "done".
def dive(depth, count)
  return dive(depth - 1, count) if depth.positive?

  count.times do
    Process.ppid
    sleep 0.001
  end
end

$stdout.sync = true
puts "ready"
$stdin.gets
spawn(*ARGV)
dive(1000, Integer($stdin.gets))
puts "done"
sleep
