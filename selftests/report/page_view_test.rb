#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The html format's view as a whole, in Chromium: its address, its layout, and what becomes of one
# choice after the next.
# cost: 12

require_relative "page"
require_relative "viewers"

EACH = Capture.cfunc("Array#each")

def view(page)
  [page.shape, page.rows, page.threads, page.run("document.querySelector('#search').value"),
   page.texts("[aria-pressed=true], [aria-sort], .chip, .link, #details .label, #matched"),
   page.colour("paper")]
end

def allocations
  capture = Capture.new.sample(%w[main work])
  [["few", "String", 2, 640], ["many", "Array", 10, 40], ["many", "String", 1, 40]]
    .each do |name, kind, count, bytes|
    capture.full("alloc", ["main", name], count, { class: word(kind), bytes: })
  end
  capture
end

KTAP.test "a reload, Back, Forward and a copied link each bring a whole view back" do
  page = open_page(Service.capture)
  views = [view(page)]
  [-> { page.press("2") },
   -> { page.drag(page.lane("web", 0.1), page.lane("web", 0.8)) },
   -> { page.click(page.thread_name("web")) },
   -> { page.click(page.frame("draw").point) },
   -> { page.press("/").type("E").type("RB").press("Enter") }].each { views << view(_1.call) }
  assert_equal views.size, views.uniq.size, "views that differ"
  assert_equal views[0..-2].reverse, Array.new(5) { view(page.back) }
  assert_equal views[1], view(page.forward)

  page.click("#rows .row", "parse").press("c", "d").click("#groupings button", "wait")
  page.click("#rows .row", "CPU").click("#columns button", "wait").press("l", "ArrowRight", "z")
  whole = view(page.click("#legend button", "Application"))
  assert_equal whole, view(page.reload)
  assert_equal whole, view(Page.new("page.html", fragment: page.address))
  assert_equal [], page.texts("#notices li")

  steps = page.press("l").run("history.length")
  Browser.shared.hold("ArrowDown", 20)
  assert page.run("history.length") <= steps + 2, "a held key fills the history"
  assert_match(/threads=412.414/, page.address)
end

KTAP.test "a link finds its frames in a file that was written anew, and says what it cannot" do
  deep = Array.new(80) { "outer#{_1}" }
  page = open_page(Capture.new.sample([*deep, "hot"], count: 3).sample([*deep, "cold"]))
  page.scroll("graph", 400)
  Browser.shared.settle until page.address == "depth=20"
  assert_equal "outer19", page.reload.frames.first.label
  page.scroll("graph")
  Browser.shared.settle while page.address == "depth=20"
  link = page.click(page.frame("cold").point).address
  page = open_page(Capture.new.sample(%w[new]).sample([*deep, "cold"]), fragment: link)
  assert_equal [["cold", 100], "cold"],
               [page.shape.last.values_at(0, 3), page.text("#details .label")]
  page = open_page(Service.capture,
                   fragment: "#{link}&event=x&range=9-1&threads=1&one=7&list=__proto__&sort=%FF")
  assert_equal [5, [], nil], [page.rows.size, page.texts(".chip"), page.text("#details")]
  assert_match(/do not fit this profile/, page.text("#notices .warning"))
end

KTAP.test "on a phone or in a low window, the graph keeps its height and the page scrolls" do
  capture = Service.capture.context(1, "Orders#index", thread: Service::WEB)
  capture.full("wall", %w[a], MS, { state: word("gvl"), wait: nil }, thread: Service::WEB)
  page = open_page(capture)
  [[390, 700], [844, 390], [1400, 450]].each do |width, height|
    page.resize(width, height).run("scrollTo(0, 1e6)")
    graph, rows, footer = page.boxes("#graph, #rows, footer")
    assert [graph, rows].all? { _1[3] - _1[1] > 180 }, "at #{width}: #{graph}, #{rows}"
    assert_equal height, footer[3].round, "the foot of the page, at #{width}"
    assert page.boxes("body *").all? { _1[2] <= width }, "something sticks out at #{width}"
  end
end

KTAP.test "callers has every caller in a stack, and counts a sample once for each" do
  capture = Capture.new.sample(["main", "outer", EACH, "block"], count: 89)
                   .sample(["main", "outer", EACH, "inner", EACH, "inner", EACH], count: 11)
  page = open_page(capture).click("#rows .row", "each").press("c")
  shares = page.frames.to_h { [[_1.label, _1.row], page.hover(_1.point).tip.last[/[\d.]+%/]] }
  assert_equal %w[100% 100% 11.0%], shares.values_at(["Array#each", 1], ["outer", 2], ["inner", 2])
  assert_equal %w[11.0% 11.0%], shares.values_at(["outer", 4], ["inner", 4])
  assert_equal 100, page.frames.select { _1.row == 2 }.sum(&:width)
end

KTAP.test "for random recursive stacks, each chain of callers agrees with a plain count" do
  random = Random.new(3)
  stacks = Array.new(200) { Array.new(random.rand(1..8)) { %w[a b c].sample(random:) } }
  page = open_page(stacks.reduce(Capture.new) { |all, stack| all.sample(stack, event: "calls") })
  page.click("#rows .code", "a").press("c", "g")
  chain = []
  %w[Down Down Right Down Down Right].each do |way|
    label, _, total = page.press("Arrow#{way}").tip
    chain.shift if way == "Right"
    chain.unshift(label)
    count = stacks.count { _1.join.include?(chain.join) }
    assert_equal "Total#{count}#{count / 2.0}%", total, chain.join(" > ")
  end
end

KTAP.test "the table lists who waits in a colour, and says why when a search finds nothing" do
  page = open_page(Service.capture).press("2").click("#legend button", "GVL wait")
  assert_equal [["work", "4.00 s", "4.00 s"], ["draw", "2.00 s", "2.00 s"],
                ["Puma::Server#serve", "0", "2.00 s"]], page.rows
  assert_equal "Only the samples with GVL wait:", page.text("#remark")
  page.click(".chip", "GVL").press("/").type("draw ")
  assert_equal [%w[draw], nil], [page.rows.map(&:first), page.text("#remark")]
  assert_equal [4, "No wait matches “draw”, so all are listed."],
               [page.click("#groupings button", "wait").rows.size, page.text("#remark")]
  assert_equal %w[GVL], page.press("/").type("gv").rows.map(&:first)
  page.type("x").click("#groupings button", "Files")
  assert_match(/\ANothing matches “gvx”/, page.text("#remark"))
end

KTAP.test "other rows are shown from the top, and the same rows stay where they are" do
  capture = Capture.new
  (1..90).each { |n| capture.sample(["m#{n}"], count: n).full("gc", ["m#{n}"], 100 - n) }
  page = open_page(capture).scroll("rows", 480)
  assert_equal "m70", page.click("#rows .row", "m65").press("i").rows.dig(0, 0)
  assert_equal "m1", page.press("2").rows.dig(0, 0)
  assert_equal "m1", page.scroll("rows", 48).press("/").type("1").rows.dig(0, 0)
end

KTAP.test "objects stand beside bytes, and a choice lasts as long as it means something" do
  page = open_page(allocations).press("2")
  assert_equal ["Application 100%", "Class "], page.texts("#legend button")
  assert_equal [["Array", "10", "400 B"], ["String", "3", "1.29 KiB"]],
               page.click("#groupings button", "class").rows
  page.click("#rows .row", "String").press("3")
  assert_equal [["class: String"], "String"], [page.texts(".chip"), page.rows.dig(0, 0)]
  assert_equal ["Total objects266.7%", "Total bytes1.25 KiB97.0%"],
               page.hover(page.frame("few").point).tip[2, 2]
  page.click("#groupings button", "Methods").click("#rows .row", "few").press("c", "2")
  assert_equal ["class: String", "Callers of few"], page.texts(".chip")
  assert_equal [%w[all main work], []],
               [page.press("1").frames.map(&:label), page.texts(".chip, #details, #nothing")]
  assert_equal ["Callees of main"], page.click("#rows .row", "main").press("f", "2").texts(".chip")
end

KTAP.test "wall lists its waits as the text does, and has waiting for work on a tab of its own" do
  capture = Service.capture
  collecting = ["work", Capture.frame("(garbage collection)", nil, 0, kind: "gc")]
  capture.full("wall", collecting, SECOND / 2, { state: word("running"), wait: nil },
               thread: Service::JOBS)
  capture.full("wall", [Service::SERVE], 9 * SECOND, { state: word("blocked"), wait: word("io") },
               time: Service::START + (9 * SECOND), thread: [412, 400, "reactor"])
  page = open_page(capture).press("2").click("#groupings button", "wait")
  assert_equal [["sleep", "10.0 s"], ["CPU", "8.00 s"], ["GVL", "6.00 s"], ["locks", "5.00 s"],
                ["GC", "500 ms"]], page.rows
  assert_equal [%w[reactor 0], "29.5 s in 8 samples, without 10.0 s idle"],
               [page.threads.last, page.text("#totals")]
  assert_match(/\AIdle for 9.00 s/, page.hover(page.lane("reactor", 0.5)).tip[2])
  assert_equal [["I/O", "10.0 s"]], page.click("#events button", "idle").rows
end

KTAP.test "malloc weighs bytes, and a lane of parked fibers is as high as they are many" do
  capture = Capture.new.record(:start, SECOND, 1)
  capture.full("malloc", %w[big], 65_536, { bytes: 100, address: nil, id: 1 }, time: SECOND)
  capture.event("parked", %w[state wait], timed: true)
  [2, 2, 2, 4].each do |seconds|
    capture.full("parked", %w[fetch], seconds * SECOND, { state: word("parked"), wait: word("io") },
                 time: (1 + seconds) * SECOND)
  end
  page = open_page(capture)
  assert_equal [["malloc 64.0 KiB", "parked 10.0 s"], %w[Methods Files Gems bytes]],
               [page.texts("#events button"), page.texts("#groupings button")]
  assert_equal [["I/O", "10.0 s"]], page.press("2").click("#groupings button", "wait").rows
  assert_equal [page.colour("lane-io"), nil],
               ([0.25, 0.75].map { page.pixel(page.lane("main", _1)) })
end

KTAP.test "paths, lanes and an event's notices read as they should" do
  file = "/usr/lib/ruby/vendor_ruby/rubygems/core_ext/kernel_require.rb"
  stack = [Capture.frame("Kernel#require", "<internal:#{file}>", 85)]
  seen = [100, 50].map { "saw #{_1} of the 100 objects that the VM counted (#{_1}.0%)" }
  capture = seen.reduce(allocations) { |all, text| all.notice(text, event: "alloc") }
  [412, 413].each { capture.sample(stack, thread: [412, _1, "ruby"]) }
  page = open_page(path = capture.save).click("#rows .row", "require")
  assert_equal ["20.0 ms66.7%kernel_require.rb:85"], page.texts("#details .row")
  assert_equal "66.7% matched", page.press("/").type(file).text("#matched")
  assert_equal ["ruby (main)", "ruby (413)", "main"], page.threads.map(&:first)
  assert_equal [], page.texts("#notices li")
  assert_equal seen.map { ["alloc: #{_1}"] },
               [page.press("Escape", "2").texts("#notices .faint"), page.texts("#notices .warning")]
  assert_equal "Kernel#require (kernel_require.rb:85)", open_page(path, "--lines").rows.dig(0, 0)
end

# The second capture is twice as long, and was deployed elsewhere.
def compared(format)
  counts = { "same" => [400, 800], "slower" => [100, 700], "gone" => [220, 0], "<b>" => [0, 4],
             **(1..12).to_h { ["by#{_1}", [40, 80 + (_1 * 8)]] } }
  paths = [0, 1].map do |side|
    capture = Capture.new.record(:start, 0, 1).tap { _1.event("cpu") }
    counts.each do |name, both|
      stack = ["main", name].map { Capture.frame(_1, "/v#{side}/app.rb") }
      capture.sample(stack, count: both[side])
    end
    time = (side + 1) * 10 * SECOND
    { %w[main read] => (1 + (side * 5)) * SECOND, [Service::SERVE] => time }.each do |stack, weight|
      capture.full("wall", stack, weight, { state: word("blocked"), wait: word("io") }, time:)
    end
    capture.save("#{side}.data")
  end
  rprofctl!("diff", *paths, "-o", "change.#{format}")
  "change.#{format}"
end

KTAP.test "a diff has the order and the noise of the text, and a search has a share of each side" do
  page = Page.new(compared("html"), size: [1400, 900])
  table = File.read(compared("txt"))[/ method$.*?^wall/m].lines.grep(/%|new|gone/)
  assert_equal table.map { _1.split.last }, page.rows.map(&:first)
  assert_equal table.map { _1.include?("~") }, (page.rows.map { _1.last.include?("~") })
  assert_equal %w[less-4 same more-3].map { page.colour(_1) },
               (%w[gone same slower].map { page.frame(_1).colour })
  assert_equal "Total2.00 s → 7.00 s, +250%", page.hover(page.frame("slower").point).tip[2]
  assert_match(/\A18.3% matched before, 0.0% after/, page.press("/").type("gone").text("#matched"))
  assert_equal view(page), view(page.reload)
  assert_equal [["read", "+4.00 s", "+4.00 s"], %w[all main read [I/O]]],
               [page.press("Escape", "2").rows.assoc("read"), page.frames.map(&:label)]
  assert_match(/without 10.00 s idle before and 20.00 s after/, page.text("#totals"))
  assert_equal "18.3% matched before, 0.0% after",
               Page.new(compared("svg")).press("/").type("gone").text("#matched")
end

KTAP.test "the keyboard's focus shows, on every control and around every view" do
  page = open_page(Service.capture, size: [900, 600])
  outline = "getComputedStyle(document.activeElement).outlineStyle"
  stops = page.boxes("button, input, [tabindex]").size
  assert_equal ["solid"], Array.new(stops) { page.press("Tab").run(outline) }.uniq
  { "g" => "#graph", "l" => "#timeline", "m" => "#rows" }.each do |key, view|
    left, _, _, bottom = page.boxes(view).first
    clip = { x: left - 2, y: bottom - 12, width: 4, height: 4, scale: 1 }
    page.run("document.activeElement.blur()")
    plain = Browser.shared.picture(clip:)
    assert page.press(key) && plain != Browser.shared.picture(clip:), "#{view} looks the same"
  end
end
