#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A real server: Puma in cluster mode runs Rails under load, and is attached by its master's pid.
# kernels: 6.12
# cost: 140

require_relative "../lib/shop"

WORKERS = Shop::WORKERS
# For each set of workers; enough that one sample in a thousand can be told from none.
SAMPLES = 1000
MAX_UNKNOWN = 0.001
# wrk is interrupted long before this, and ends by itself if the test is killed.
MAX_LOAD = "#{10 * KTAP::SLOWNESS}m".freeze
# wrk takes 8 MB for each second of this, so it cannot grow with the guest's slowness.
MAX_LATENCY = "90s"

# Mixed into every test.
module Puma
  # A worker that restarts closes its idle connections, which wrk would count as errors.
  def load_on(url)
    launch(Fixtures.program("wrk"), "-t1", "-c6", "-d", MAX_LOAD, "--timeout", MAX_LATENCY,
           "-H", "Connection: close", url)
  end

  # The pids that were sampled inside the controller, with Puma's frames at the root.
  def serving(samples)
    samples.grep(/"BooksController#index".*Puma::ThreadPool/).map { _1[/"pid":(\d+)/, 1].to_i }.uniq
  end

  # Unparsed: they are tens of megabytes.
  def cpu_samples = rprofctl!("dump", "-e", "cpu", "-f", "jsonl").out.b.lines.grep(/"event":"cpu"/)

  # Waits until this many workers in all have been busy, and there are samples enough of the last.
  def wait_for_work(puma, workers)
    count = -> { sessions.fetch(0).dig("events", 0, "records") }
    goal = count.call + SAMPLES
    logged(puma, /(\d+) is busy/, workers)
    wait_until("#{SAMPLES} more samples") { sleep(1) && count.call >= goal }
  end

  # The quick form of guest/load/soak_test.rb. Puma takes too long to boot for a test of its own.
  def assert_serves_under_every_event(puma, port)
    start_session "-p", puma.pid, *Shop::EVERY_EVENT, throttle: true
    wait_until("a record of each event that a request must cause") do
      assert_equal [], ask_for_books(port).compact, "failed requests"
      silent = sessions.dig(0, "events").select { _1["records"].zero? }.map { _1["event"] }
      (silent - %w[gc free]).empty?
    end
  end
end

KTAP::Context.include(Puma)

KTAP.test("all of Puma's workers are seen, also after a phased restart", timeout: 900) do
  puma, port = start_shop
  wrk = load_on("http://127.0.0.1:#{port}")
  capture("-p", puma.pid, rate: 99) do
    wait_for_work(puma, WORKERS)
    puma.signal("USR1")
    booted(puma, 2 * WORKERS)
    wait_for_work(puma, 2 * WORKERS)
  end
  wrk.signal("INT")
  report = wrk.finish.out
  note report[/\d+ requests in .*/]
  assert_match(/^ *[1-9]\d* requests in/, report)
  assert !report.match?(/Socket errors|Non-2xx/), "requests failed:\n#{report}"

  samples = cpu_samples
  assert_equal booted(puma, 2 * WORKERS).sort, serving(samples).sort, "workers in the controller"
  unknown = samples.grep(/"kind":"unknown"/)
  note "#{unknown.size} of #{samples.size} samples hold an unknown frame"
  assert unknown.size < samples.size * MAX_UNKNOWN,
         "too many: #{unknown.map { _1[/\(unknown[^"]*/] }.tally}"

  assert_serves_under_every_event puma, port
end
