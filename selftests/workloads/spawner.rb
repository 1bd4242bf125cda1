# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Starts threads and children in every way, beside threads that sleep, and has no M:N thread. It
# does that as often as its argument says, or for ever.

$stdout.sync = true
4.times { Thread.new { sleep } }
puts "ready"
(1..ARGV[0]&.to_i).each do
  Array.new(4) { Thread.new { Thread.pass } }.each(&:join)
  Process.detach(spawn("true")).join
  Process.wait(fork { exit!(0) })
  Process.wait(fork { exec("true") })
  Process.wait(fork { nil })
end
