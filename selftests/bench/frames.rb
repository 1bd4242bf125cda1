# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: frames.rb DEPTH
# The timed work is 400 million instructions under DEPTH frames.

require_relative "deep"
require_relative "timed"

# <main>, the block around `serve`, `serve`, its block, `spin` and `step`.
FIXED_FRAMES = 6

deep = Deep.new
deep.spin(10)
deep.by_method(Integer(ARGV[0]) - FIXED_FRAMES) { Timed.serve(rounds: 8) { deep.spin(50) } }
