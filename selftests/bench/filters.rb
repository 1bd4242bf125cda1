# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The table of what a rejected event costs, mixed into Tables.
module Filters
  MAX_FILTER_COST = 600
  HITS = 2000
  # In each, the first two terms hold and the last does not.
  VARIABLES = 'quantity > 100 && @region == "eu" && item.@sku != nil'
  ARGUMENTS = "$arg1 > 100 && $arg0 & 7 == 0 && $tid == 0"
  PROBES = { "method:Cart#add" => ["add", VARIABLES],
             "uprobe:rb_ary_rotate" => ["rotate", ARGUMENTS, VARIABLES] }.freeze
  # The functions that the kernel calls.
  HANDLERS = %w[watchpoint_hit uprobe_hit].freeze
  # xor %eax, %eax; ret
  RETURN_ZERO = "\x31\xC0\xC3".b
  ENDBR64 = "\xF3\x0F\x1E\xFA".b

  def filters
    heading "A rejected event, in instructions", "event", "empty probe", "added", "goal", "--if"
    PROBES.each do |event, (kind, *conditions)|
      child = launch_bench("cart", kind, HITS)
      timed(child)
      unprobed = timed(child).elapsed.fdiv(HITS)
      empty = with_empty_handler { cost_of_rejection(child, event, "false") }
      conditions.each do |condition|
        added = cost_of_rejection(child, event, condition) - empty
        row event[/\w+/], commas(empty - unprobed), commas(added),
            verdict(MAX_FILTER_COST, added <= MAX_FILTER_COST), condition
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

  # Runs the block under a copy of the module whose probes are the same, but do nothing.
  def with_empty_handler
    File.binwrite("empty.ko", emptied(File.binread(Paths::MODULE)))
    without_module do
      execute! "insmod", "empty.ko"
      yield
    ensure
      execute! "rmmod", "rprof"
    end
  end

  def emptied(bytes)
    HANDLERS.each_with_object(bytes) do |name, _|
      listing = execute!("objdump", "--file-offsets", "--disassemble=#{name}", Paths::MODULE).out
      at = assert_match(/<#{name}> \(File Offset: 0x(\h+)\):/, listing)[1].hex
      at += ENDBR64.size if bytes[at, ENDBR64.size] == ENDBR64
      bytes[at, RETURN_ZERO.size] = RETURN_ZERO
    end
  end
end
