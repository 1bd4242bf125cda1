#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A real server: Puma in cluster mode runs Rails under load, and is attached by its master's pid.
# kernels: 6.12
# cost: 130

require_relative "../fixtures/targets"

WORKERS = 2
# For each set of workers; enough that one sample in a thousand can be told from none.
SAMPLES = 1000
MAX_UNKNOWN = 0.001
# wrk is interrupted long before this, and ends by itself if the test is killed.
MAX_LOAD = "10m"

# Mixed into every test.
module Puma
  # Reads Puma's log until the pattern has matched `count` times in all, and returns the matches.
  def logged(puma, pattern, count = 1)
    @log ||= +""
    @log << puma.gets << "\n" while @log.scan(pattern).size < count
    @log.scan(pattern).flatten
  end

  def booted(puma, count) = logged(puma, /\(PID: (\d+)\) booted/, count).map(&:to_i)

  # A worker that restarts closes its idle connections, which wrk would count as errors.
  def load_on(url)
    launch(Fixtures.program("wrk"), "-t1", "-c6", "-d", MAX_LOAD, "--timeout", Processes::PATIENCE,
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
end

KTAP::Context.include(Puma)

KTAP.test("all of Puma's workers are seen, also after a phased restart", timeout: 900) do
  need_module
  puma = launch(Fixtures.program("puma"), "-C", workload("shop/puma"))
  url = logged(puma, %r{Listening on (http://127\.0\.0\.1:\d+)}).first
  booted(puma, WORKERS)

  wrk = load_on(url)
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
end
