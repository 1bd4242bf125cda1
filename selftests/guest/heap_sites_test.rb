#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What a running session records of allocations ends up on the right objects of a heap dump.
# kernels: 6.12
# addresses: fixed
# cost: 25

require_relative "../lib/leaky_shop"

ENTRIES = 500

KTAP.test "each object that was made during the session has its site, also after a compaction" do
  need_module
  child = start_heap("commands", Ruby.stripped("3.4"))
  ask child, "keep", ENTRIES
  start_session "-e", "alloc", "-e", "free", "-c", 1, "-p", child.pid
  ask child, "keep", ENTRIES
  ask child, "compact"

  heap! "dump", "-p", child.pid, "--pause", "--capture", "rprof.data", "-o", "out.json"
  source = workload("heap/commands")
  texts = File.foreach("out.json").grep(/"value":"entry \d+"/).map { JSON.parse(_1) }
  assert_equal({ [false, nil, nil] => ENTRIES,
                 [true, source, line_of(source, "KEPT << Entry")] => ENTRIES },
               texts.map { [_1["value"][/\d+/].to_i >= ENTRIES, _1["file"], _1["line"]] }.tally)
end

# Rails takes minutes to start under emulation.
if ENV["RPROF_MATRIX"] == "all"
  KTAP.test "the three commands of the recipe find the leak in the shop", timeout: 900 do
    need_module
    worker = open_shop
    visit_shop 20
    start_session "-e", "alloc", "-e", "free", "-c", 10, "-p", worker
    visit_shop 180
    source = ["-p", worker, "--capture", "rprof.data"]
    summary, why = [%w[summary], %w[why Audit::Visit]].map { heap(*_1, *source).out }
    note summary + why
    assert_leak_found summary, why, 200
    assert_match(/were allocated at .*leaky.ru:#{line_of(LeakyShop::RACKUP, 'Visit.new')} /, why)
  end
end
