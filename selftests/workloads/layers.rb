# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# layers.rb EXTENSION main|thread|fiber wait|spin: goes from Ruby to C and back, into a signal's
# handler. It loads the extension, and goes down anew, at each line of its input.

def descend(deep, spin)
  [1].each { Layers.call_back { Layers.relay(spin) if deep } }
end

def work
  $stdin.sysread(1)
  require ARGV.fetch(0)
  50.times { descend(false, false) }
  loop { descend(true, ARGV.fetch(2) == "spin") }
end

$stdout.syswrite("ready\n")
case ARGV.fetch(1)
when "thread" then Thread.new { work }.join
when "fiber" then Fiber.new { work }.resume
else work
end
