# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: pool.rb COUNT
# The timed work is a billion instructions, shared by COUNT forked processes under 100 frames each.

require_relative "deep"
require_relative "timed"

MILLIONS = 1000
# <main>, `new`, `initialize`, `fork`, `spin`, `step` and three blocks.
FIXED_FRAMES = 9

count = Integer(ARGV[0])
deep = Deep.new
done, report = IO.pipe
gates = Array.new(count) do
  turns, gate = IO.pipe
  fork do
    gate.close
    deep.by_method(100 - FIXED_FRAMES) do
      while turns.read(1)
        deep.spin(MILLIONS / count)
        report.syswrite(".")
      end
    end
  end
  turns.close
  gate
end

Timed.serve do
  gates.each { |gate| gate.syswrite(".") }
  done.read(count)
end
