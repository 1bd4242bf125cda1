# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The timed work is one compaction, of a heap in which every other slot is free.

require_relative "timed"

KEPT = Array.new(200_000) { Object.new }.select.with_index { |_, index| index.even? }
Timed.serve { GC.compact }
