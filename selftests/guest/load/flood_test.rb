#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Probes that fire at a real machine's rates, which only the clock of the counting guest allows.

require_relative "../../lib/load"

# The kernel calls this for each descriptor that poll() is given; here all are stdin.
POLL = "kprobe:pipe_poll"
DESCRIPTORS = 500
SYS_POLL = 7
POLLER = <<~RUBY.freeze
  pollfds = [0, 0, 0].pack("iss") * #{DESCRIPTORS}
  address = [pollfds].pack("P").unpack1("J")
  $stdout.sync = true
  puts "ready"
  while (count = $stdin.gets)
    from = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    Integer(count).times { syscall(#{SYS_POLL}, address, #{DESCRIPTORS}, 0) }
    puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - from
  end
RUBY

# Makes this many hits, and returns how many that was in a second.
def flood(target, hits)
  target.puts hits / DESCRIPTORS
  hits / Float(target.gets)
end

def start_poller
  need_module
  launch(*Ruby.debian.command("-e", POLLER)).tap { assert_equal "ready", _1.gets }
end

KTAP.test "of over a million hits a second, each is recorded or counted", timeout: 900 do
  target = start_poller
  # With half of the only CPU for records, and the collector's share, too little would be left.
  start_session "-e", POLL, "-p", target.pid, "--max-overhead", 25
  rates = Array.new(3) { flood(target, 1_000_000).round }
  counts = counters[POLL]
  note "hits a second: #{rates}; #{counts}"
  assert_equal 3_000_000, accounted(counts)
  assert rates.last > 1e6 && counts.dig("lost", "throttled").positive?, "no flood"
end

KTAP.test "under a budget that its traps exceed, an event is removed", timeout: 900 do
  target = start_workload("hot")
  start_session "--max-overhead", 1, "-e", "uprobe:rb_yield", "-e", "cpu", "-p", target.pid
  while_hot(target, "yields") do
    wait_for_counters("the notice") { _1.dig("uprobe:rb_yield", "notices").any?(/\Aremoved, as/) }
  end
  assert_equal [:cpu], armed(target.pid)
  rprofctl! "stop"
end
