# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Adds up the last capture by stack, which under emulation is far quicker than parsing its records.

require_relative "rprofctl"

# Mixed into every test.
module Weights
  # The weight of each of an event's stacks; for cpu, its samples.
  def weights_of(event)
    lines = rprofctl!("dump", "-e", event, "-f", "folded").out.lines
    lines.to_h { |line| line.rpartition(" ").then { |stack, _, sum| [stack, Integer(sum)] } }
  end

  def weight_in(stacks, label) = stacks.sum { |stack, sum| stack.include?(label) ? sum : 0 }
end

KTAP::Context.include(Weights)
