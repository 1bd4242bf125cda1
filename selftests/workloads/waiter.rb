# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Sleeps until stdin ends, then calls the probe. With an argument, so do that many generations of
# descendants. Each process first says that it is ready.
require_relative "cases/probe"

# Gives the stack a class, a block and a C frame, which a wrong layout would not survive.
class Waiter
  def work
    [1].reverse_each { Probe.here }
  end
end

$stdout.sync = true
Integer(ARGV.fetch(0, 0)).times { break if fork }
puts "ready"
$stdin.read
Waiter.new.work
exit(Process.waitall.all? { |_, status| status.success? })
