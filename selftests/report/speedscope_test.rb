#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The speedscope format, by its published schema and as speedscope itself shows it.
# cost: 13

require_relative "viewers"

PACKAGE = "speedscope@1.25.0"

# Debian has the validator only as a gem, and it leaves loading Set to its caller.
def schema
  %w[rubygems set json_schemer].each { require _1 }
  JSONSchemer.schema(File.read("#{reader(PACKAGE)}/dist/release/file-format-schema.json"))
end

def parse(text) = JSON.parse(text).tap { assert_equal [], schema.validate(_1).first(1), "schema" }

# By profile, its stacks and their weights.
def profiles(file)
  names = file["shared"]["frames"].map { _1["name"] }
  file["profiles"].to_h do |profile|
    [profile["name"], profile["samples"].map { names.values_at(*_1) }.zip(profile["weights"])]
  end
end

# Opens a file as speedscope's own command does, at the table of its Sandwich view. It draws with
# WebGL, for which Chromium uses software only when told to, at a cost for each pixel.
def open_speedscope(text, height: 260)
  parse(text)
  File.write("load.js", "speedscope.loadFileFromBase64('a.json', '#{[text].pack('m0')}')")
  browser = Browser.shared("--enable-unsafe-swiftshader")
  browser.visit("#{reader(PACKAGE)}/dist/release/index.html",
                size: [400, height], fragment: "localProfilePath=#{Dir.pwd}/load.js")
  wait_until("the profile is open") { browser.run("document.body.innerText").include?("Sandwich") }
  browser.press("3")
end

# Each as its name, its total and its self weight.
def sandwich(browser)
  browser.run("[...document.querySelectorAll('tr')]" \
              ".map(row => [...row.cells].map(cell => cell.textContent))")
         .select { _1.first.end_with?("%)") }
         .map { |total, own, name| [name, total[/.*(?= \()/], own[/.*(?= \()/]] }
end

KTAP.test "each event has a profile of all threads, and one of each in order of time" do
  found = profiles(parse(export(Service.capture, "speedscope")))
  assert_equal ["cpu: all threads, not in order of time",
                "cpu: web (pid 412)", "cpu: jobs (pid 412)",
                "wall: all threads, not in order of time", "wall: main 412 (pid 412)",
                "wall: web (pid 412)", "wall: jobs (pid 412)", "gc: web (pid 412)",
                "raise: jobs (pid 412)"], found.keys
  assert_equal [[%w[work [GVL]], 4 * SECOND], [%w[work parse], SECOND],
                [%w[work Mutex#lock [locks]], 5 * SECOND]], found["wall: jobs (pid 412)"]
  assert_equal [[%w[work parse [KeyError]], 1]], found["raise: jobs (pid 412)"]
end

KTAP.test "only neighbours in time are merged" do
  capture = Capture.new.sample(["a"], count: 2).sample([]).sample(["a"])
  assert_equal [[[["a"], 20_000_000], [["(no Ruby frames)"], 10_000_000], [["a"], 10_000_000]]],
               profiles(parse(export(capture, "speedscope"))).values
end

KTAP.test "speedscope adds the methods up, and shows an idle thread" do
  browser = open_speedscope(export(Service.capture, "speedscope"))
  assert_equal [["ERB#escape", "3.00s", "3.00s"], ["Puma::Server#serve", "7.00s", "0.00ns"],
                ["draw", "3.00s", "0.00ns"], ["parse", "5.00s", "5.00s"],
                ["work", "1.00s", "0.00ns"]],
               sandwich(browser).sort
  assert_equal [["<main>", "10.00s", "0.00ns"], ["Kernel#sleep", "10.00s", "0.00ns"],
                ["[sleep]", "10.00s", "10.00s"]], sandwich(browser.press(*%w[n n n n])).sort
end

KTAP.test "speedscope opens an empty capture, and tells of loss" do
  { Capture.new => "no samples", Capture.new.lost(25) => "cpu: no samples; lost 25 samples" }
    .each do |capture, title|
    browser = open_speedscope(export(capture, "speedscope"))
    assert_includes browser.run("document.body.innerText"), title
    assert_equal [], sandwich(browser)
  end
end

KTAP.test "speedscope shows odd names as text" do
  text = export(odd_capture, "speedscope")
  assert_equal nil, text.chomp[CONTROLS]
  assert_equal [*ODD_NAMES.map { as_shown(_1) }, "main"].sort,
               sandwich(open_speedscope(text, height: 1000)).map(&:first).sort
end

KTAP.test "10,000 frames, on which speedscope would fail, lose their middle, and that is said" do
  capture = deep_capture.sample(["whole"] * 2000)
  result = execute!(Paths::REPORT, capture.save, "-f", "speedscope")
  assert_match(/over 2,000 frames lose their middle/, result.err)
  assert_equal [["main", *["deep"] * 998, "(frames left out)", *["deep"] * 999, "leaf"],
                ["whole"] * 2000], profiles(parse(result.out)).values[0].map(&:first)
  assert_includes sandwich(open_speedscope(result.out)), %w[leaf 30.00ms 30.00ms]
end

KTAP.test "past 64 million frames the order of time is given up, and that is said" do
  capture = Capture.new.sample(["a"] * 2000).sample(["b"] * 2000)
  32_000.times { capture.record(:sample, 0, 2, 0, _1 % 2) }
  result = execute!(Paths::REPORT, capture.save, "-o", "out.speedscope.json")
  assert_match(/equal stacks are merged.*--from/, result.err)
  found = profiles(JSON.parse(File.read("out.speedscope.json")))
  assert_equal [16_001 * Capture::PERIOD] * 2,
               found["cpu: main (pid 412), not in order of time"].map(&:last)
end
