# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "../lib/empty_handlers"

# The table of what a rejected event costs, mixed into Tables.
module Filters
  include EmptyHandlers

  HITS = 2000
  # In each, the first two terms hold and the last does not.
  VARIABLES = 'quantity > 100 && @region == "eu" && item.@sku != nil'
  ARGUMENTS = "$arg1 > 100 && $arg0 & 7 == 0 && $tid == 0"
  PROBES = { "method:Cart#add" => ["add", VARIABLES],
             "uprobe:rb_ary_rotate" => ["rotate", ARGUMENTS, VARIABLES] }.freeze

  def filters
    heading "A rejected event, in instructions", "event", "empty probe", "added", "--if"
    PROBES.each do |event, (kind, *conditions)|
      child = launch_bench("cart", kind, HITS)
      timed(child)
      unprobed = timed(child).elapsed.fdiv(HITS)
      empty = with_empty_handler { cost_of_rejection(child, event, "false") }
      conditions.each do |condition|
        added = cost_of_rejection(child, event, condition) - empty
        row event[/\w+/], commas(empty - unprobed), commas(added), condition
      end
      child.kill
    end
  end

  private

  def cost_of_rejection(child, event, condition)
    id = start_session("-e", event, "--if", condition, "-p", child.pid)
    elapsed = Array.new(2) { timed(child).elapsed }.min
    counts = sessions.dig(0, "events", 0)
    assert_equal [0, 0], counts.values_at("records", "unreadable"), "kept and unreadable"
    rprofctl!("stop", id)
    elapsed.fdiv(HITS)
  end
end
