# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Hardly ever has the same stack twice, as a large application over days.

def left(depth)
  depth.zero? ? 2000.times { nil } : step(depth)
end

def right(depth)
  depth.zero? ? 2000.times { nil } : step(depth)
end

def step(depth)
  rand(2).zero? ? left(depth - 1) : right(depth - 1)
end

$stdout.sync = true
puts "ready"
loop { step(500) }
