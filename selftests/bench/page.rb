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

# The block adds a sample, and is given its step in time, its thread and its stack.
def large_capture
  random = Random.new(1)
  capture = Capture.new
  add_stacks(capture, random)
  THREADS.times { capture.record(:thread, 412, 412 + _1, "worker #{_1}") }
  step = Capture::PERIOD / 4
  SAMPLES.times do |at|
    stack = at % 10 == 1 ? at / 10 : ((random.rand**4) * STACKS).to_i
    yield capture, 2 * step, random.rand(THREADS), stack
  end
  capture.save(time: SAMPLES * step)
end

def ticks
  large_capture { |capture, *fields| capture.record(:sample, capture.event("cpu"), *fields) }
end

# 33 and 16 are the kinds of a name and of an integer.
def allocations
  large_capture do |capture, *fields|
    event = capture.event("alloc", %w[class bytes generation])
    capture.record(:full_sample, event, *fields, 100, 3,
                   33, "Class#{fields.last % 50}", 16, 80 << (fields.last % 5), 16, 2 * fields.last)
  end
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

def measure_all(capture)
  execute! Paths::REPORT, capture, "-o", "page.html"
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
  row("its callers, or callees") { page.press(_1.even? ? "c" : "f") }
  page.press("Escape", "Escape")
end

KTAP.test("100,000 stacks and a million ticks", timeout: 900) { measure_all(ticks) }

KTAP.test "100,000 stacks and a million allocations", timeout: 900 do
  page = measure_all(allocations)
  row("a field's tab") { page.click("#groupings button", _1.even? ? "class" : "bytes") }
  row("keep a value") { page.click("#rows .row", "Class") }
  row("objects, or bytes") { page.press(_1.even? ? "2" : "1") }
end
