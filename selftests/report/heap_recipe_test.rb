#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The leak in a Puma worker is found from its heap alone.
# cost: 10

require_relative "../lib/leaky_shop"

KTAP.test "summary, why and diff each lead to the leak in the shop" do
  worker = open_shop
  visit_shop 100
  assert_equal 0, heap("dump", "-p", worker, "-o", "before.json").status
  visit_shop 200

  summary = heap("summary", "-p", worker).out
  why = heap("why", "Audit::Visit", "-p", worker).out
  note summary
  assert_leak_found summary, why, 300

  assert_equal 0, heap("dump", "-p", worker, "-o", "after.json").status
  diff = rprofctl!("diff", "before.json", "after.json").out
  assert_match(/ holder +path\n +\+[\d,]+  0x\h+ +Audit::SEEN: Array of 300\n/, diff)
end
