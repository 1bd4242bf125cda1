# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Recursion 5000 frames deep, alternating between two methods. Right: all frames down to <main>,
# or, from a profiler with a depth limit, the innermost ones and an explicit mark of the cut.
require_relative "probe"

def ping(left)
  left == 1 ? Probe.here : pong(left - 1)
end

def pong(left)
  left == 1 ? Probe.here : ping(left - 1)
end

ping(5000)
