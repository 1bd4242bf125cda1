#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A trap is billed what it costs on this machine, and one that never fires is refused.
# In this guest a nanosecond is an instruction, so a target shows exactly what its traps cost.
# kernels: 6.1
# guest: -i
# cost: 20

require_relative "../lib/targets"
require_relative "../lib/empty_handlers"

METHOD = "method:Calls#call_yield"
CALLS = 20_000
# One per cent of the second that the module judges.
BUDGET_NS = 10_000_000
# The clock of this guest leaps to the next timer whenever it waits for a file of the host.
TIMEOUT = 3600

# Mixed into every test.
module Traps
  def time_of_call(target)
    sleep 0.5
    from = clock
    make_calls target, "yield", CALLS
    (clock - from) / CALLS
  end

  def with_probe(target, event, percent)
    start_session "-e", event, "--if", "$pid == 1", "-p", target.pid, "--max-overhead", percent
    yield.tap { rprofctl! "stop" }
  end

  def removed?(target, event, calls)
    with_probe(target, event, 1) do
      make_calls target, "yield", calls.round
      sleep 2
      sessions.dig(0, "events", 0, "notices").any?(/\Aremoved/)
    end
  end

  # strace hands rprofctl /dev/zero for a watchpoint of its own, which then counts no hit.
  def without_watchpoints(*args)
    execute(Fixtures.program("strace"), "-f", "--seccomp-bpf", "-o", File::NULL,
            "-e", "trace=perf_event_open", "-e", "inject=perf_event_open:retval=9",
            Paths::RPROFCTL, *args, 9 => "/dev/zero")
  end
end

KTAP::Context.include(Traps, EmptyHandlers)

["uprobe:rb_yield", METHOD].each do |event|
  KTAP.test "#{event} is removed when its traps really exceed the budget, and not before",
            timeout: TIMEOUT do
    target = start_workload("calls")
    plain = time_of_call(target)
    cost = with_empty_handler { with_probe(target, event, 100) { time_of_call(target) } } - plain
    note "a trap costs #{cost} instructions"
    assert !removed?(target, event, 0.6 * BUDGET_NS / cost), "removed within the budget"
    assert removed?(target, event, 1.5 * BUDGET_NS / cost), "kept over the budget"
  end
end

KTAP.test "where watchpoints never fire, gc and method: are refused" do
  target = start_workload("calls")
  ["gc", METHOD].product([[], %w[--max-overhead 100]]).each do |event, options|
    result = without_watchpoints("record", "-d", "1ms", "-p", target.pid, "-e", event, *options)
    assert_refused result, 1, /#{event}: .*watchpoint.*never fire/
  end
end

KTAP.test "where watchpoints never fire, alloc samples without them" do
  need_module
  script = "Ticket = Class.new; sleep 0.2; 3200.times { Ticket.new }"
  result = without_watchpoints("record", "-e", "alloc", "-c", 64, "--",
                               *Ruby.debian.command("-e", script))

  assert_match(/watchpoints never fire on this machine, so every object takes a trap/, result.err)
  found = records_with('"class":"Ticket"').sum { _1["weight"] }
  assert (found - 3200).abs <= 128, "the weights add up to #{found}"
end
