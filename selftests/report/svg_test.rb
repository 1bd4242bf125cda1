#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The svg format, as libxml2 reads it and as a browser runs it.

require "cgi"
require_relative "helper"
require_relative "page"

FRAMES = "//*[@id='frames']/*"

# Appended to a graph, this plays the user, and leaves what they saw as JSON in the document.
USER = <<~JS
  const seen = {};
  const widths = () => Object.fromEntries(frames.map(({ node, label }) =>
    [label, node.querySelector('rect').getBoundingClientRect().width])
    .filter(([, width]) => width)
    .map(([label, width]) => [label, Math.round(100 * width / graph.width.baseVal.value)]));
  const rect = frames.find(frame => frame.label === 'parse').node.querySelector('rect');
  for (const type of ['mouseover', 'click'])
    rect.dispatchEvent(new MouseEvent(type, { bubbles: true }));
  seen.details = details.textContent;
  seen.zoomed = widths();
  input.value = 'PARSE';
  input.dispatchEvent(new Event('input'));
  seen.matched = [matched.textContent, graph.querySelectorAll('.match').length];
  dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape' }));
  seen.reset = [widths(), matched.textContent];
  root.replaceChildren('SEEN' + JSON.stringify(seen) + 'SEEN');
JS

def draw(capture) = File.write("graph.svg", export(capture, "svg"))

# This fails unless the whole document is well formed.
def xpath(expression)
  execute!("xmllint", "--nonet", "--xpath", expression, "graph.svg").out.chomp
end

def values(path) = xpath("#{FRAMES}/#{path}").lines(chomp: true).map { CGI.unescapeHTML(_1) }

def attributes(name) = values("@#{name}").map { |text| text[/"(.*)"/, 1] }

def drawn_labels = values("*[name()='text']/text()")

def totals = %w[totals loss].map { xpath("string(//*[@id='#{_1}'])") }.reject(&:empty?).join("; ")

def shop
  Capture.new.sample(["main", "parse", Capture.cfunc("parse_int")], count: 10)
         .sample(%w[main parse], count: 10).sample(%w[main draw], count: 70).sample([], count: 10)
end

def in_browser(path)
  execute!("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
           "--disable-background-networking", "--disable-component-update", "--disable-sync",
           "--user-data-dir=#{Dir.pwd}/browser", *("--no-sandbox" if Process.euid.zero?),
           "--dump-dom", "file://#{File.expand_path(path)}").out
end

KTAP.test "each frame lies on its caller, as wide as its share" do
  draw shop
  assert_equal [["all", 0, 100, 54], ["(no Ruby frames)", 0, 10, 36], ["main", 10, 90, 36],
                ["draw", 10, 70, 18], ["parse", 80, 20, 18], ["parse_int", 80, 10, 0]],
               drawn_labels.zip(*%w[x width y].map { |name| attributes(name).map(&:to_f) })
  assert_equal %w[all unknown ruby ruby ruby cfunc], (attributes("class").map { _1.split.first })
  assert_equal "draw (70 samples, 70.00%, 700.0 ms)\napp.rb",
               xpath("string(#{FRAMES}[4]/*[name()='title'])")
end

KTAP.test "odd names stay text" do
  draw odd_capture.lost(1, "</text>&").save("<a>&\xFF.data")
  assert_equal [*ODD_NAMES.map { |name| as_shown(name) }, "all", "main"].sort, drawn_labels.sort
  assert_equal "1", xpath("count(//*[name()='script'])")
  assert_equal "<a>&\\xFF.data", xpath("string(//*[@id='name'])")
end

KTAP.test "loss is stated, even when nothing else is left" do
  draw shop.lost(25)
  assert_match(/\Acpu: 100 samples.*lost 25 samples \(ring_full: 25\), 20.0%/, totals)
  draw Capture.new.lost(25)
  assert_match(/\Acpu: no samples; lost 25 samples/, totals)
end

KTAP.test "an empty capture is a page that says so" do
  draw Capture.new
  assert_equal "no samples", totals
end

KTAP.test "the deepest stack is drawn whole" do
  draw Capture.new.sample(["main", *["deep"] * 16_382, "leaf"])
  assert_equal (0..16_384).map { |row| row * 18 }.reverse, attributes("y").map(&:to_i)
  assert_equal "leaf", drawn_labels.last
end

KTAP.test "past 40,000 frames the narrowest are left out, and the page says so" do
  capture = %w[a b c].each_with_object(Capture.new) { |name, each| each.sample([name] * 15_000) }
  draw capture.sample(%w[z hot], count: 97)
  assert_equal "40001", xpath("count(#{FRAMES})")
  assert_equal ["hot", "3.0000%"], [drawn_labels.last, attributes("x").last]
  assert_match(/5,002 narrowest frames are not drawn/, totals)
end

KTAP.test "at any width, no text of the header lies on another" do
  draw shop.lost(25)
  page = Page.new("graph.svg")
  [1400, 683, 390].each do |width|
    boxes = page.resize(width, 600).boxes("#header text, #header input")
    boxes.combination(2) do |a, b|
      assert [0, 1].any? { a[_1 + 2] <= b[_1] || b[_1 + 2] <= a[_1] }, "at #{width}: #{a}, #{b}"
    end
    assert page.boxes("#legend text").all? { _1[2] <= width }, "the legend is cut at #{width}"
  end
  assert_equal "20.0% matched", page.press("/").type("parse ").text("#matched")
end

KTAP.test "a browser zooms, searches and resets" do
  Browser.need
  File.write("used.svg", export(shop, "svg").sub(%r{</svg>\n\z}) do |ending|
    "<script><![CDATA[#{USER}]]></script>#{ending}"
  end)
  seen = JSON.parse(assert_match(/SEEN(\{.*\})SEEN/, in_browser("used.svg"))[1])
  assert_match(/\Aparse \(20 samples, 20.00%.*app\.rb\z/, seen["details"])
  assert_equal({ "all" => 100, "main" => 100, "parse" => 100, "parse_int" => 50 }, seen["zoomed"])
  assert_equal ["20.0% matched", 2], seen["matched"]
  assert_equal [{ "all" => 100, "(no Ruby frames)" => 10, "main" => 90, "draw" => 70,
                  "parse" => 20, "parse_int" => 10 }, ""], seen["reset"]
end
