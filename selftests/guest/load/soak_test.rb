#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Puma serves Rails under every kind of event: no request fails, and no memory grows.
#
# RPROF_SOAK_MINUTES is the length. RPROF_SOAK_DIR holds the capture, which in the guest's own
# files would count as memory.

require_relative "../../lib/memory"
require_relative "../../lib/shop"

MINUTES = Integer(ENV.fetch("RPROF_SOAK_MINUTES", "60"))
READINGS = 60
# After each round of requests, the clients rest for this many times as long as it took.
REST = 2

# From the third quarter to the last. The first half is for heaps and tables of stacks to fill.
MAX_GROWTH = 0.02
MAX_GROWTH_KIB = 512

# Mixed into every test.
module Soak
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Adds each request's outcome to the tally.
  def serve_until(deadline, port, outcomes)
    while (start = now) < deadline
      ask_for_books(port).each { outcomes[_1] += 1 }
      sleep(((now - start) * REST).clamp(0, 1))
    end
  end

  def median(values) = values.sort[values.size / 2]

  def assert_flat(readings)
    grown = readings.first.keys.reject do |who|
      quarters = readings.map { _1[who] }.each_slice(READINGS / 4).map { median(_1) }
      note "#{who}, by quarter: #{quarters.join(', ')} KiB"
      quarters[3] - quarters[2] <= [quarters[2] * MAX_GROWTH, MAX_GROWTH_KIB].max
    end
    assert_equal [], grown, "whose memory grew"
  end

  def assert_all_recorded(events)
    events.each { note _1.to_json }
    assert_equal [], events.select { _1["records"].zero? }.map { _1["event"] }, "silent events"
  end
end

KTAP::Context.include(Soak)

KTAP.test "#{MINUTES} minutes of every event on Puma", timeout: (MINUTES * 60) + 1800 do
  puma, port = start_shop
  file = "#{ENV.fetch('RPROF_SOAK_DIR', '.')}/soak.data"
  start_session "-p", puma.pid, *Shop::EVERY_EVENT, "-o", file, throttle: true
  tool = sessions.dig(0, "collector")
  companions = Processes.children(tool)
  pids = { "rprofctl" => tool, **companions.to_h { ["companion #{_1}", _1] }, "master" => puma.pid,
           **booted(puma, Shop::WORKERS).to_h { ["worker #{_1}", _1] } }

  outcomes = Hash.new(0)
  start = now
  readings = (1..READINGS).map do |nr|
    serve_until(start + (MINUTES * 60.0 * nr / READINGS), port, outcomes)
    kib = { "kernel" => kernel_kib(*Memory::ALLOCATORS),
            **pids.transform_values { process_kib(_1) } }
    note "#{(now - start).round} s, #{outcomes.values.sum} requests, KiB: #{kib.to_json}"
    kib
  end

  events = sessions.dig(0, "events")
  note rprofctl!("stop").err
  note "#{outcomes[nil]} good requests; the capture has #{File.size(file)} bytes"
  assert_all_recorded events
  assert_equal({}, outcomes.except(nil), "failed requests")
  assert_flat readings
end
