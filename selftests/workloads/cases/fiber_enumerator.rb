# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Fibers, nested fibers and enumerators on one thread. Right: a sample holds the running fiber's
# frames only, without those of whoever resumed it; internal iteration stays on the caller's stack.
require_relative "probe"

def produce(out)
  Probe.here
  out << 1
end

def in_fiber
  Probe.here
  Fiber.yield
  Fiber.new { Probe.here }.resume
  Probe.here
end

def drive
  fiber = Fiber.new { in_fiber }
  fiber.resume
  Probe.here
  fiber.resume
end

drive
numbers = Enumerator.new { |out| produce(out) }
numbers.next
numbers.lazy.map { |n| n + 1 }.first(1)
