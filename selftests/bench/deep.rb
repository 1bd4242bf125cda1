# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Spins without allocating under a stack of methods, blocks and C frames.
class Deep
  ONCE = [0].freeze
  # On Debian's Ruby 3.1.
  TURNS_PER_MILLION_INSTRUCTIONS = 2336

  # Calls the block under `left` more frames. One round of the three methods is seven frames:
  # four methods, two blocks and one in C.
  def by_method(left, &work)
    return yield if left <= 1

    left < 8 ? by_method(left - 1, &work) : by_yield(left - 1, &work)
  end

  def by_yield(left, &work) = around { by_c(left - 3, &work) }

  def around = yield

  def by_c(left, &work) = ONCE.reverse_each { by_method(left - 3, &work) }

  def spin(millions)
    turns = millions * TURNS_PER_MILLION_INSTRUCTIONS
    i = sum = 0
    while i < turns
      sum = step(sum, i)
      i += 1
    end
  end

  def step(sum, term) = (sum + term) & 0xffff
end
