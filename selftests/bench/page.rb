# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: ruby page.rb
# Prints what the html format's page costs its browser, with 100,000 distinct stacks.

require_relative "../report/helper"
require_relative "../report/page"

STACKS = 100_000
SAMPLES = 1_000_000
METHODS = 20_000
THREADS = 16
ROUNDS = 5

# Each stack shares the outer frames of an earlier one, under forty of middleware, and adds its own.
def add_stacks(capture, random)
  METHODS.times do |id|
    path = id % 3 == 1 ? "/app/part_#{id / 20}.rb" : "/gems/part#{id / 200}-1.0/#{id / 20}.rb"
    capture.record(:function, 0, "Shop::Part#{id / 20}#method_#{id}", path).record(:frame, id, 20)
  end
  stacks = [Array.new(40) { _1 }]
  until stacks.size > STACKS
    outer = stacks.sample(random:)
    own = Array.new(random.rand(1..20)) { ((random.rand**3) * METHODS).to_i }
    stacks << (outer.first([outer.size - random.rand(8), 40].max) + own)
  end
  stacks.drop(1).each { capture.record(:stack, 0, _1.size, *_1) }
end

def large_capture
  random = Random.new(1)
  capture = Capture.new
  add_stacks(capture, random)
  THREADS.times { capture.record(:thread, 412, 412 + _1, "worker #{_1}") }
  event = capture.event("cpu")
  step = Capture::PERIOD / 4
  SAMPLES.times do |at|
    stack = at % 10 == 1 ? at / 10 : ((random.rand**4) * STACKS).to_i
    capture.record(:sample, event, 2 * step, random.rand(THREADS), stack)
  end
  capture.save(time: SAMPLES * step)
end

# The CPU time of the page's main thread, which other work on the machine does not inflate.
def busy_ms
  metrics = Browser.shared.call("Performance.getMetrics")["metrics"]
  metrics.find { _1["name"] == "TaskDuration" }["value"] * 1000
end

def print_row(action, time) = note(format("%<action>-28s %<time>5.0f ms", action:, time:))

def row(action)
  times = Array.new(ROUNDS) do |round|
    before = busy_ms
    yield round
    busy_ms - before
  end
  print_row action, times.sort[ROUNDS / 2]
end

def measure(page, view)
  start, *ends = (0..ROUNDS).map { page.lane("worker 0", 0.05 + (_1 * 0.18)) }
  browser = Browser.shared
  browser.mouse :pressed, start, button: "left"
  row("#{view}: drag, a step") { browser.mouse(:moved, ends[_1], button: "left") && browser.settle }
  browser.mouse :released, ends.last, button: "left"
  row("#{view}: a new range") { page.drag(start, ends[_1]) }
  row("#{view}: hover") { page.hover([30 + (_1 * 100), 420]) }
  row("#{view}: zoom") { page.click([30 + (_1 * 100), 420 + (_1 * 20)]) }
  row("#{view}: scroll") { page.scroll("graph", 300) }
end

KTAP.test "the page with 100,000 stacks and a million samples", timeout: 900 do
  execute! Paths::REPORT, large_capture, "-o", "page.html"
  Browser.shared.call "Performance.enable", timeDomain: "threadTicks"
  page = Page.new("page.html", size: [1600, 1000])
  print_row "open #{File.size('page.html') >> 20} MiB", busy_ms
  measure page, "graph"
  row("invert, or back") { page.press("i") }
  measure page, "inverted"
  page.press "Escape", "Escape", "/"
  row("search, a key") { page.type("metho"[_1]) }
  page.press "Escape", "m"
  row("pick a method") { page.press("ArrowDown") }
end
