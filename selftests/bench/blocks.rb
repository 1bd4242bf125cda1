# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: blocks.rb EXTENSION COUNT
# The timed work gets that many blocks, so small that hardly any is picked. "way N,EVERY" chooses
# how; see workloads/blocks.c. Each round also leaks some large ones, so that free() has a set to
# look in.

require ARGV.fetch(0)
require_relative "timed"

choice = [0, 0]
Timed.define_singleton_method(:on_way) { |text| (choice = text.split(",").map(&:to_i)).first }
Timed.serve do
  Blocks.churn(0, 2, 65_536, 1)
  Blocks.churn(choice.first, Integer(ARGV.fetch(1)), 8, choice.last)
end
