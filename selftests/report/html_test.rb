#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The html format's graph, table and notices, as they are used in Chromium.
# cost: 17

require_relative "native"
require_relative "page"
require_relative "viewers"

CPU_GRAPH = [["all", 0, 0, 100], ["Puma::Server#serve", 1, 0, 88], ["work", 1, 88, 13],
             ["parse", 2, 0, 50], ["draw", 2, 50, 38], ["parse", 2, 88, 13],
             ["ERB#escape", 3, 50, 38]].freeze

def drawn(page) = page.frames.map(&:label)

def lit(page) = page.frames.reject { _1.colour == page.colour("dimmed") }.map(&:label)

def luminance(colour)
  colour.scan(/\h\h/).map { (((_1.hex / 255.0) + 0.055) / 1.055)**2.4 }
        .zip([0.2126, 0.7152, 0.0722]).sum { |value, part| value * part }
end

def contrast(*colours) = colours.map { luminance(_1) + 0.05 }.minmax.reverse.reduce(:/)

KTAP.test "the page is one file, and draws each frame under its caller, as wide as its share" do
  page = open_page(Service.capture)
  assert_equal ["file://#{Dir.pwd}/page.html"], page.requests
  assert_equal CPU_GRAPH, page.shape
  assert_equal "ruby shop.rb", page.text("#title")
  assert_match(/\Atest.data · pid 412 · Ruby 3.1.2 · 10.0 s · .*2023/, page.text("#facts"))
  assert_equal ["draw", "Application · app.rb", "Total3.00 s37.5%", "Self00.0%"],
               page.hover(page.frame("draw").point).tip
  assert_equal "puma-6.4.2 · lib/puma/server.rb", page.hover(page.frames[1].point).tip[1]
  assert_equal [], page.texts("#notices li")
end

KTAP.test "a click zooms, and so do the keys" do
  page = open_page(Service.capture)
  zoomed = [["all", 0, 0, 100], ["Puma::Server#serve", 1, 0, 100], ["draw", 2, 0, 100],
            ["ERB#escape", 3, 0, 100]]
  assert_equal zoomed, page.click(page.frame("draw").point).shape
  assert_equal CPU_GRAPH, page.click(page.frame("all").point).shape
  assert_equal "draw", page.press("g", "ArrowDown", "ArrowDown", "ArrowRight").tip.first
  assert_equal zoomed, page.press("Enter").shape
  assert_equal ["parse", 2, 0, 57], page.press("Backspace").shape[2]
  assert_equal CPU_GRAPH, page.press("Escape").shape
end

KTAP.test "a search lights frames, narrows the table, and counts each sample once" do
  page = open_page(Service.capture).press("/").type("APP.rb")
  assert_equal [%w[work parse draw parse], "100% matched"], [lit(page), page.text("#matched")]
  page.press("Escape", "/").type("/^(draw|ERB)/")
  assert_equal [%w[draw ERB#escape], "37.5% matched"], [lit(page), page.text("#matched")]
  assert_equal %w[ERB#escape draw], page.rows.map(&:first)
  assert_equal "0.0% matched", page.press("Escape", "/").type("/(/").text("#matched")
  assert_equal [nil, 6], [page.press("Escape").text("#matched"), lit(page).size]
end

KTAP.test "inverted, the graph starts from the innermost frames" do
  page = open_page(Service.capture).click("#invert")
  assert_equal [["parse", 1, 0, 63], ["ERB#escape", 1, 63, 38], ["Puma::Server#serve", 2, 0, 50],
                ["work", 2, 50, 13], ["draw", 2, 63, 38], ["Puma::Server#serve", 3, 63, 38]],
               page.shape.drop(1)
  assert_equal CPU_GRAPH, page.press("i").shape
end

KTAP.test "the table sorts by each column, and lists files and gems" do
  page = open_page(Service.capture)
  assert_equal [["parse", "5.00 s", "5.00 s"], ["ERB#escape", "3.00 s", "3.00 s"],
                ["Puma::Server#serve", "0", "7.00 s"], ["draw", "0", "3.00 s"],
                ["work", "0", "1.00 s"]], page.rows
  assert_equal "Puma::Server#serve", page.click("#columns button", "Total").rows[0][0]
  assert_equal "work", page.click("#columns button", "Total").rows[0][0]
  assert_equal %w[ERB#escape Puma::Server#serve draw parse work],
               page.click("#columns button", "Method").rows.map(&:first)
  assert_includes page.click("#groupings button", "Files").rows, ["app.rb", "5.00 s", "8.00 s"]
  assert_equal [["(Application)", "5.00 s", "8.00 s"], ["(Standard library)", "3.00 s", "3.00 s"],
                ["puma-6.4.2", "0", "7.00 s"]], page.click("#groupings button", "Gems").rows
  assert_equal ["Puma::Server#serve"], lit(page.click("#rows .row", "puma"))
end

KTAP.test "a method shows its hot lines, its callers and its callees" do
  page = open_page(Service.capture).press("m", "ArrowDown")
  assert_equal ["4.00 s50.0%app.rb:11", "1.00 s12.5%app.rb:12"], page.texts("#details .row")
  assert_equal [["parse", 1, 0, 100], ["Puma::Server#serve", 2, 0, 80], ["work", 2, 80, 20]],
               page.click("#details button", "Callers").shape.drop(1)
  assert_equal %w[all draw ERB#escape], drawn(page.click("#rows .row", "draw").press("f"))
  page.press("Escape", "Escape", "3").click("#rows .row", "IO#read")
  assert_equal ["1.00 s100%from server.rb:7"], page.texts("#details .row")
end

KTAP.test "a native function shows the Ruby lines that lead to it, and then its own" do
  compiled = parsing(0, libc("malloc"), MISSING, Capture.cfunc("IO#read"))
  page = open_page(two_callers.sample(compiled))
  from = ["30.0 ms60.0%from cart.rb:10", "10.0 ms20.0%from cart.rb:9",
          "10.0 ms20.0%from cart.rb, line not known"]
  assert_equal from, page.click("#rows .row", "malloc").texts("#details .row")
  assert_equal [*from, "50.0 ms100%parser.c:120"],
               page.click("#rows .row", "xmlParse").texts("#details .row")
  assert_equal [from[1]], page.click("#rows .row", "sys_brk").texts("#details .row")
  assert_equal [from[2]], page.click("#rows .row", "IO#read").texts("#details .row")
end

KTAP.test "in a recursion, a line counts each sample once" do
  each = Capture.cfunc("Array#each")
  first, second = [1, 2].map { Capture.frame("walk", "tree.rb", _1) }
  capture = Capture.new.sample([each, first, each, second, each, each, first, each], count: 3)
  page = open_page(capture.sample([each, second, each]).sample([first, first]))
  assert_equal ["40.0 ms80.0%tree.rb:1", "40.0 ms80.0%tree.rb:2"],
               page.click("#rows .row", "walk").texts("#details .row").sort
  assert_equal ["40.0 ms80.0%from tree.rb:2", "30.0 ms60.0%from tree.rb:1"],
               page.click("#rows .row", "each").texts("#details .row")
end

KTAP.test "events switch, and a field's value filters" do
  page = open_page(Service.capture)
  assert_equal ["cpu 8.00 s", "wall 29.0 s", "idle 1.00 s", "gc 200 ms", "raise 1"],
               page.texts("#events button")
  assert_equal %w[all work parse [KeyError]], drawn(page.click("#events button", "raise"))
  assert_equal [['"no id"', "1"]], page.click("#groupings button", "message").rows
  assert_equal ["Kernel#sleep", "10.0 s", "10.0 s"], page.press("2").rows.first
  states = [["blocked", "15.0 s"], ["running", "8.00 s"], ["gvl", "6.00 s"]]
  assert_equal states, page.click("#groupings button", "state").rows
  assert_equal states, page.click("#rows .row", "gvl").rows
  assert_equal %w[all work Puma::Server#serve [GVL] draw [GVL]], drawn(page)
  assert_equal "29.0 s in 7 samples, without 1.00 s idle",
               page.click(".chip", "state: gvl").text("#totals")
end

KTAP.test "allocations are shown in objects and in bytes, and values past 10,000 are merged" do
  capture = Capture.new
  10_005.times do |id|
    capture.full("alloc", [id < 5 ? "big" : "small"], 2,
                 { address: Capture.address(id * 8), bytes: id < 5 ? 81_920 : 40, id:, row: id })
  end
  page = open_page(capture)
  assert_equal %w[Methods Files Gems bytes row], page.texts("#groupings button")
  assert_equal ["(others)", "10", "400 B"], page.click("#groupings button", "row").rows.first
  assert_equal [["big", *["10", "800 KiB"] * 2], ["small", *["20,000", "781 KiB"] * 2]],
               page.press("2").click("#groupings button", "Methods").rows
end

KTAP.test "colours tell origins apart, and text is readable on all of them, light and dark" do
  kinds = { "app" => ["ruby", "/srv/lib/ruby/a.rb"], "gem" => ["ruby", "/v/gems/rack-3.0/a.rb"],
            "stdlib" => ["ruby", "<internal:kernel>"], "c" => ["native", "libc.so.6"],
            "kernel" => ["kernel"], "gc" => ["gc"], "unknown" => ["unknown"] }
  stack = kinds.map { |name, (kind, path)| Capture.frame(name, path, kind:) }
  page = open_page(Capture.new.sample(stack), dark: true)
  papers = Array.new(2) do
    page.frames.drop(1).each do |frame|
      assert_includes ["", "-1", "-2"].map { page.colour(frame.label + _1) }, frame.colour
    end
    fills = page.run("[...document.styleSheets[0].cssRules[0].style]").map { _1[2..] }
                .drop_while { _1 != "app" }.grep_v(/\Alane/).map { page.colour(_1) }
    assert_equal [29, 29], [fills.size, fills.uniq.size]
    fills.each { assert contrast(_1, page.colour("ink")) >= 4.5, "text on #{_1} is faint" }
    page.colour("paper").tap { page.press("d") }
  end
  assert_equal [true, false], (papers.map { luminance(_1) < 0.5 })
  assert_equal ["kernel"], lit(page.click("#legend button", "Kernel"))
end

KTAP.test "loss, unreadable frames, notices and damage are all stated" do
  capture = Capture.new.sample(%w[main a], count: 70).sample([], count: 4).lost(25)
                   .sample(["main", Capture.frame("(bad)", nil, 0, kind: "unknown"), "a"])
                   .notice("JIT code is not seen")
  File.binwrite("cut.data", capture.bytes)
  execute!(Paths::REPORT, "cut.data", "-o", "cut.html")
  page = Page.new("cut.html")
  [/lost 25 samples \(ring_full: 25\), 25.0% of all/, /\A1.3% of cpu .* could not be read/,
   /damaged or unfinished/, /\AJIT code is not seen\z/].zip(page.texts("#notices li")) do |pair|
    assert_match(*pair)
  end
  assert_equal [["(bad)", "0", "10.0 ms"]], page.click("#notices button").rows
end

KTAP.test "an empty capture, and one with nothing but loss, are pages that say so" do
  page = open_page(Capture.new).press(*%w[1 i z c g ArrowDown Enter m ArrowDown Enter l Escape])
  assert_equal "No samples.", page.text("#nothing")
  page = open_page(Capture.new.lost(25))
  assert_equal "No samples.", page.text("#nothing")
  assert_match(/cpu lost 25 samples/, page.text("#notices"))
end

KTAP.test "10,000 frames scroll to the last, either way up" do
  page = open_page(deep_capture)
  assert_equal ["deep", "0", "30.0 ms"], page.rows.assoc("deep")
  %w[leaf main].each do |last|
    assert_equal ["deep", last], drawn(page.scroll("graph")).last(2)
    assert_equal (Viewers::DEPTH + 2) * Page::ROW_HEIGHT,
                 page.run("document.getElementById('graph').scrollHeight")
    page.press("i")
  end
end

KTAP.test "odd names stay text, wherever they come from" do
  markup = "</script><!--<script><img src=x onerror=alert(1)>\e[2J{{script}}"
  capture = odd_capture.record(:process, 1, markup, markup).notice(markup).lost(1, markup)
                       .full(markup, [markup], 1, { markup => Capture.word(markup) },
                             thread: [1, 3, markup])
  page = open_page(capture.save("<b>\xFF.data"), size: [1400, 1400])
  assert_equal [*ODD_NAMES.map { as_shown(_1) }, "main"].sort, page.rows.map(&:first).sort
  shown = as_shown(markup)
  assert_equal "</script><!--<script><img ...", page.text("#title"), "the start of the command"
  assert_equal shown, page.texts("#notices li").last
  assert_match(/\A<b>\\xFF.data/, page.text("#facts"))
  assert_equal shown, page.press("2").hover(page.frame(shown).point).tip.first
  assert_equal [[shown, "1"]], page.click("#groupings button", "script").rows
  assert_equal [2, 0], page.run("[document.scripts.length, document.images.length]")
  assert_equal nil, File.read("page.html").delete("\n")[CONTROLS]
end

KTAP.test "what was not selected is not in the file" do
  text = export(Service.capture, "html", "-e", "gc")
  assert_equal %w[Server#serve], (%w[Server#serve Mutex#lock KeyError].select { text.include?(_1) })
end
