#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# `rprofctl snapshot` says what each thread waits for, on each Ruby. It needs no module.
# cost: 5
# make: tools

require_relative "../fixtures/targets"

# Mixed into every test.
module Waits
  def waits(pid)
    threads = parse_jsonl(rprofctl!("snapshot", "-p", pid, "-f", "jsonl").out)
    threads.to_h do |thread|
      state, what = thread["fields"].values_at("state", "waits_for")
      [thread["thread"], [state, what&.gsub(/0x\h+|\d+/, "N")]]
    end
  end
end

KTAP::Context.include(Waits)

EXPECTED = {
  "left" => ["blocked", "Mutex N held by thread N (right)"],
  "right" => ["blocked", "Mutex N held by thread N (left)"],
  "behind" => ["blocked", "Mutex N held by thread N (left)"],
  "joiner" => ["blocked", "the end of thread N (left)"],
  "reader" => ["blocked", "descriptor N (pipe:[N])"],
  "selector" => ["blocked", "descriptor N (pipe:[N]), descriptor N (pipe:[N])"],
  "napper" => ["blocked", "the end of a sleep"],
  "popper" => ["blocked", "another thread to end its sleep"]
}.freeze

Ruby.series.each do |version|
  KTAP.test "each wait and the deadlock are named on stripped #{version}" do
    child = launch(*Ruby.stripped(version).command(workload("hung"))).tap(&:gets)
    wait_until("the threads rest") { waits(child.pid).values.all? { _1.first == "blocked" } }
    assert_equal EXPECTED, waits(child.pid).slice(*EXPECTED.keys)

    text = rprofctl!("snapshot", "-p", child.pid).out
    assert_equal 1, text.scan("deadlock").size, text
    assert_match(/deadlock.*\(left\) waits for Mutex.*\(right\), which waits for.*\(left\)/, text)

    child.puts
    wait_until("one spinner waits for the other") do
      waits(child.pid).slice("spin 0", "spin 1").values.sort_by(&:first) ==
        [["gvl", "the GVL held by thread N (spin N)"], ["running", nil]]
    end
  end
end
