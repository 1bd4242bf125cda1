#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The html format's timeline, as it is used in Chromium.
# cost: 11

require_relative "native"
require_relative "page"
require_relative "viewers"

def drag(page, from, to, thread = "web") = page.drag(page.lane(thread, from), page.lane(thread, to))

def seconds(weight) = weight.to_f / (weight.end_with?("ms") ? 1000 : 1)

KTAP.test "each thread has a lane that shows its states and its GC pauses" do
  page = open_page(Service.capture).press("2")
  assert_equal [["main 412", "10.0 s"], ["web", "9.00 s"], ["jobs", "10.0 s"]], page.threads
  { ["main 412", 0.5] => "lane-sleep", ["web", 0.1] => "lane-running", ["web", 0.5] => "lane-gvl",
    ["web", 0.95] => "lane-idle", ["jobs", 0.2] => "lane-gvl", ["jobs", 0.8] => "lane-lock" }
    .each { |place, key| assert_equal page.colour(key), page.pixel(page.lane(*place)), place }
  pause = page.lane("web", 0.21, down: -9)
  assert_equal [page.colour("lane-gc"), nil],
               [page.pixel(pause), page.pixel(page.lane("web", 0.23, down: -9))]
  assert_match(/\AGC for 200 ms, at 2.\d+ s\|cycle: 7, major: true\|parsePuma/,
               page.hover(pause).tip.drop(2).join("|"))
  assert_match(/\AGVL wait for 2.00 s/, page.hover(page.lane("web", 0.5)).tip[2])
end

KTAP.test "under another event, a lane still shows GC pauses and GVL waits" do
  page = open_page(Service.capture)
  assert_equal [["main 412", "0"], ["web", "7.00 s"], ["jobs", "1.00 s"]], page.threads
  assert_equal [page.colour("lane-gc"), nil, page.colour("lane-gvl")],
               ([[0.21, -9], [0.5, 0], [0.5, 8]].map { page.pixel(page.lane("web", _1, down: _2)) })
end

KTAP.test "a lane sees the GC and the Ruby method behind native frames" do
  stack = [*EACH, cart(9), COLLECTING, *%w[a b c d e].map { vm(_1) }]
  capture = Capture.new.record(:start, SECOND, 1)
  page = open_page(capture.full("wall", stack, SECOND, { state: word("running") },
                                time: 2 * SECOND, thread: [1, 2, "web"]))
  assert_equal page.colour("lane-gc"), page.pixel(page.lane("web", 0.5))
  assert_equal "edcb… Cart#total", page.hover(page.lane("web", 0.5)).tip.last
  assert_includes page.texts("#legend button"), "GC 100%"
end

KTAP.test "a dragged range filters the graph, and takes only its part of a long wait" do
  page = drag(open_page(Service.capture), 0.58, 0.41)
  assert_equal %w[all work parse], page.frames.map(&:label)
  assert_match(/\A4\.\d+ s – 5\.\d+ s\z/, page.text(".chip"))
  weights = page.press("2").rows.to_h { |name, _, total| [name, seconds(total).round(1)] }
  assert_equal [1.7, 1.7, 0.9, 0.8],
               weights.values_at("Kernel#sleep", "draw", "parse", "Mutex#lock")
  assert_equal [], page.click(page.lane("web", 0.9)).texts(".chip")
end

KTAP.test "the timeline zooms to a range, and back" do
  page = drag(open_page(Service.capture).press("2"), 0.3, 0.5).click(".link", "Zoom timeline")
  assert_equal %w[lane-running lane-gvl].map { page.colour(_1) },
               ([0.45, 0.55].map { page.pixel(page.lane("web", _1)) })
  assert_equal page.colour("lane-gvl"), page.press("z", "Escape").pixel(page.lane("web", 0.45))
end

KTAP.test "threads and ranges are picked by click and by key" do
  page = open_page(Service.capture).press("2")
  idle = page.click(page.thread_name("main 412"))
  assert_equal ["all", "<main>", "Kernel#sleep", "[sleep]"], idle.frames.map(&:label)
  assert_match(/\ANo samples are selected/, page.press("1").text("#nothing"))
  assert_equal "1.00 s in 100 samples, 12.5% of cpu",
               page.click(page.thread_name("jobs"), shift: true).text("#totals")
  page.press("Escape", "l", "ArrowDown", "ArrowDown", *["ArrowRight"] * 8)
  assert_equal ["3.500 s – 4.000 s", "web"], page.texts(".chip")
  assert_match(/\A500 ms in 50 samples/, page.press("ArrowRight", shift: true).text("#totals"))
end

KTAP.test "loss is marked where it happened" do
  page = open_page(Service.capture.lost(5, time: Service::START + (7 * SECOND)))
  assert_equal page.colour("alarm"), page.pixel(page.lane("main 412", 0.701, down: -16))
end

KTAP.test "a thread is one lane with what it did before it had a name, and 2,000 lanes scroll" do
  capture = Capture.new.sample(["a"], thread: [7, 8, nil]).sample(["a"], thread: [7, 8, "named"])
                   .sample(["a"], thread: [7, 8, "reused"]).sample(["a"], thread: [7, 9, nil])
  2000.times { capture.sample(["a"], thread: [9, 100 + _1, nil]) }
  page = open_page(capture)
  assert_equal [["7 · named", "20.0 ms"], ["7 · reused", "10.0 ms"], ["7 · thread 9", "10.0 ms"]],
               page.threads.first(3)
  assert_equal ["9 · thread 2099", "10.0 ms"], page.scroll("timeline").threads.last
end

KTAP.test "for random recursive stacks and ranges, graph and table agree with a plain count" do
  random = Random.new(6)
  samples = Array.new(900) do
    [random.rand(20), Array.new(random.rand(1..6)) { %w[a b c d].sample(random:) }]
  end
  capture = Capture.new.record(:start, Service::START, 0)
  samples.each do |slot, stack|
    frames = stack.map { Capture.frame(_1, "app.rb", random.rand(3)) }
    capture.sample(frames, event: "uprobe:f", time: Service::START + (slot * SECOND) + (SECOND / 2))
  end
  page = open_page(capture.save(time: Service::START + (20 * SECOND)))
  4.times do |round|
    from, to = (0..19).to_a.sample(2, random:).sort
    stacks = samples.select { |slot, _| (from...to).cover?(slot) }.map(&:last)
    drag(page, (from + 0.1) / 20, (to + 0.1) / 20, "main")
    assert_equal(%w[a b c d].map do |name|
      [name, stacks.count { _1.last == name }.to_s, stacks.count { _1.include?(name) }.to_s]
    end, page.rows.sort)
    paths = round.odd? ? stacks.map(&:reverse) : stacks
    heaviest = paths.map(&:first).tally.values.max
    first = page.frames.find { _1.row == 1 }.label
    second = page.frames.find { _1.row == 2 }
    assert_equal heaviest, paths.count { _1.first == first }
    assert_match(/\ATotal#{paths.count { _1.first(2) == [first, second.label] }}\d+\.\d%/,
                 page.hover(second.point).tip[2])
    page.press("i")
  end
end
