# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Calls on different lines of one long method, in branches, a loop and a call spread over lines;
# a generated method adds thousands of instructions. Right: each call's own line, not the `def`'s.
require_relative "probe"

def long_method(n)
  Probe.here
  a = [n, n + 1, n + 2, n + 3].map { |x| x * 2 }
  b = a.sum + a.min * a.max - a.size
  Probe.here
  if b.negative?
    b = -b
  else
    Probe.here
  end
  while n < 2
    n += 1
    Probe.here
  end
  a.push(
    b,
    Probe.here
  )
  Probe
    .here
  "#{a.size} #{b} #{n}".split.map(&:to_i).sum
  Probe.here
end

long_method(1)

probed = [40, 1500, 3000]
body = (2..3000).map { |line| probed.include?(line) ? "Probe.here" : "n = n * 3 % 7 + #{line}" }
eval("def very_long_method(n)\n#{body.join("\n")}\nend", binding, "very_long.rb", 1)
very_long_method(1)
