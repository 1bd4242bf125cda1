#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The html format's view of requests, as it is used in Chromium.
# cost: 10

require_relative "helper"
require_relative "page"

START = 100 * SECOND
WEB = [412, 413, "web"].freeze
JOBS = [412, 414, "jobs"].freeze
TRACE = "ab" * 16

# Adds a wait from one millisecond to another.
def wait(capture, stack, times, thread)
  capture.full("wall", stack, times.size * MS, { state: word("blocked"), wait: word("io") },
               time: START + (times.end * MS), thread:)
end

# Yields a capture, in which a main thread sleeps for all of its length in ms.
def served(length)
  capture = Capture.new.record(:start, START, 0).tap { _1.event("cpu") }
  yield capture
  wait(capture, %w[idle], 0...length, [412, 412, "main"])
end

# Twenty orders, one every 200 ms, take 20 to 39 ms, but for two that wait for a query. Two jobs
# take 500 ms each. One tick of cpu is in an order that wall did not see.
def shop
  served(5000) do |capture|
    20.times do |n|
      from = 200 * (n + 1)
      capture.context(1 + n, "Orders#index", thread: WEB, id: "order-#{n}", trace_id: TRACE)
      capture.sample(["render#{n}"], time: START + ((from + 1) * MS), thread: WEB)
      wait(capture, %w[cache], from...(from + 20 + n), WEB)
      next unless (more = { 5 => 100, 12 => 150 }[n])

      capture.statement("SELECT ?", thread: WEB)
      wait(capture, %w[query], (from + 20 + n)...(from + 20 + n + more), WEB)
    end
    capture.context(50, "Orders#index", thread: WEB)
    capture.sample(%w[brief], time: START + (4500 * MS), thread: WEB)
    [1000, 3000].each do |from|
      wait(capture.context(from, "MailJob", thread: JOBS), %w[smtp], from...(from + 500), JOBS)
    end
  end
end

def weights(page) = page.rows.to_h { [_1.first, _1.last] }

def view(page) = [page.texts(".chip, .link, #picked"), page.endpoints, page.rows, page.dots]

KTAP.test "names have their figures, sort by each, and a click keeps one in every event" do
  page = open_page(shop)
  assert_equal [["MailJob", "2", "500 ms", "500 ms", "500 ms", "1.00 s"],
                ["Orders#index", "20", "30.0 ms", "182 ms", "182 ms", "840 ms"]], page.endpoints
  assert_equal "Orders#index", page.click("#endpoint-columns button", "Seen").endpoints.dig(0, 0)
  assert_equal ["Orders#index", "I/O 70.2%", "SQL 29.8%"],
               page.click("#endpoint-rows .endpoint", "Orders").hover([100, 85]).tip
  assert_equal ["210 ms in 21 samples", 20], [page.text("#totals"), page.dots.size]
  assert_equal({ "cache" => "590 ms", "query" => "250 ms" }, weights(page.press("2")))
  assert_equal [[], 22], [page.click("#endpoint-rows .endpoint", "Orders").texts(".chip"),
                          page.dots.size]
end

KTAP.test "a click on a dot keeps that request in the graph, and zooms the timeline to it" do
  page = open_page(shop).click("#endpoint-rows .endpoint", "Orders")
  slowest = page.dots.min_by(&:last)
  assert_equal ["Orders#index", "182 ms, at 2.600 s", "p50 of this name: 30.0 ms", "order-12"],
               page.hover(slowest).tip
  assert_equal({ "query" => "150 ms", "cache" => "32.0 ms" }, weights(page.click(slowest)))
  assert_equal [["Orders#index", "182 ms · order-12"], "id order-12 · trace #{TRACE}"],
               [page.texts(".chip"), page.text("#picked")]
  # Parts count from the first tick, which is where the request starts.
  assert_equal [nil, page.colour("lane-io"), page.colour("lane-io"), nil],
               ([-0.02, 0.02, 0.89, 0.93].map { page.pixel(page.lane("web", _1)) })
  assert_equal [%w[main 0], ["web", "182 ms"], %w[jobs 0]], page.threads
  assert_equal({ "render12" => "10.0 ms" }, weights(page.press("1")))
  assert_equal [["Orders#index"], []], [page.press("Escape").texts(".chip"), page.texts(".link")]
end

KTAP.test "the slowest tenth is of the chosen name, or of all, and the other time fades" do
  page = open_page(shop).click("#tenth")
  assert_equal ["Slowest tenth: 3 requests from 182 ms"], page.texts(".chip")
  page.click("#endpoint-rows .endpoint", "Orders").press("s")
  assert_equal({ "query" => "250 ms", "cache" => "57.0 ms" }, weights(page))
  assert_equal [2, 20], [page.dots("accent").size, page.dots.size]
  assert_equal [255, 38, 38], ([["web", 0.54], ["web", 0.803], ["jobs", 0.25]].map do |place|
    page.opacity(page.lane(*place))
  end)
  assert_equal ["Orders#index"], page.click(".chip", "Slowest").texts(".chip")
end

KTAP.test "keys pick a name, step through its requests from the slowest, and hide the view" do
  page = open_page(shop).press("p", "ArrowDown", "ArrowDown", "ArrowLeft", "ArrowLeft", "ArrowLeft")
  assert_equal ["Orders#index", "39.0 ms · order-19"], page.texts(".chip")
  assert_equal "182 ms · order-12", page.press(*["ArrowRight"] * 3).texts(".chip").last
  assert_equal ["MailJob", "500 ms · 3000"],
               page.press("ArrowUp", "ArrowLeft", "ArrowLeft").texts(".chip")
  assert_equal [], page.press("r").endpoints
end

KTAP.test "the kept requests and the order of names are in the address" do
  page = open_page(shop).click("#endpoint-columns button", "Seen")
  tenth = view(page.click("#endpoint-rows .endpoint", "Orders").press("s"))
  one = view(page.click(page.dots.min_by(&:last)))
  assert_equal [one, tenth], [view(page.reload), view(page.back)]
end

KTAP.test "what was seen by chance or in part is marked" do
  capture = served(1000) do |all|
    wait(all.context(1, "Cut", thread: WEB), %w[a], 0...300, WEB)
    all.context(2, "Brief", thread: WEB)
    all.full("wall", %w[b], 10 * MS, { state: word("running"), wait: nil },
             time: START + (500 * MS), thread: WEB)
  end
  page = open_page(capture)
  assert_equal [["Cut", "1", "–", "–", ">300 ms", "300 ms"],
                ["Brief", ">1", "<10.0 ms", "<10.0 ms", "10.0 ms", "10.0 ms"]], page.endpoints
  assert_match(/off by 10.0 ms .* unseen.* 1 request seen only in part/, page.text("#doubts"))
  assert_equal ["Cut · at least 300 ms · 1"], page.press("p", "ArrowLeft").texts(".chip")
end

KTAP.test "without wall the table still has names and statements; without requests, nothing" do
  capture = Capture.new.sample(%w[idle]).context(1, "Orders#index").sample(%w[view], count: 3)
  page = open_page(capture.statement("SELECT ?").sample(%w[query]))
  assert_equal [[], ["To see how long requests take, record with -e wall."]],
               [page.texts("#band, #show-band"), page.texts("#notices li")]
  assert_equal [["Orders#index", "40.0 ms"], ["(no request)", "10.0 ms"]],
               page.click("#groupings button", "request").rows
  assert_includes page.click("#groupings button", "sql").rows, ["SELECT ?", "10.0 ms"]

  page = open_page(served(10) { nil }).press("s", "r", "p")
  assert_equal [[], %w[Methods Files Gems state wait]],
               [page.texts("#band, #show-band, #notices li, .chip"),
                page.texts("#groupings button")]
end

KTAP.test "odd names and ids stay text" do
  odd = "</script><img src=x onerror=alert(1)>\"\\\n\e[2J\xE9🚀"
  capture = served(1000) do |all|
    [odd, "plain"].each.with_index(1) do |text, n|
      all.context(n, text, thread: WEB, id: text, trace_id: text, sql: text)
      wait(all, %w[a], (300 * n)...((300 * n) + (100 / n)), WEB)
    end
  end
  page = open_page(capture).press("p", "ArrowLeft")
  shown = as_shown(odd)
  assert_equal [shown, "id #{shown} · trace #{shown}"],
               [page.endpoints.dig(0, 0), page.text("#picked")]
  assert_equal "id plain · trace plain", page.press("ArrowLeft").text("#picked")
  assert_equal [2, 0], page.run("[document.scripts.length, document.images.length]")
  assert_equal nil, File.read("page.html").delete("\n")[CONTROLS]
end

KTAP.test "a selection lists only its own requests, with their whole durations" do
  page = open_page(shop, "--from", "2.7s", "--to", "2.9s")
  assert_equal [["Orders#index", "2", "33.0 ms", "182 ms", "182 ms", "215 ms"]], page.endpoints
  assert_equal({ "query" => "82.0 ms" }, weights(page.click(page.dots.min_by(&:last))))
  assert_equal [], export(shop, "html", "--request", "MailJob").scan(/order-\d+|Orders#/)
end

KTAP.test "of 70,001 requests with 1,000 names, the last is found, and only what fits is drawn" do
  many, last = [1..1000, 1001..1001].map do |numbers|
    served(4000) do |all|
      numbers.each do |n|
        name, ms = n > 1000 ? ["last", 500] : ["a", 1]
        wait(all.context(n, "C#a#{n % 1000}", thread: WEB, id: name), [name],
             (100 + n)...(100 + n + ms), WEB)
      end
    end.save("#{numbers.size}.data")
  end
  page = open_page(many, *[many] * 69, last)
  assert page.dots.size < 200 && page.endpoints.size < 20, "too much is drawn"
  assert_equal({ "last" => "500 ms" }, weights(page.click(page.dots.min_by(&:last))))
  assert_equal ["C#a1 · 500 ms · last"], page.texts(".chip")
  assert_match(/\A7.50 s in 7,001 samples/, page.press("s").text("#totals"))
  assert_equal "C#a999", page.scroll("endpoint-rows").endpoints.dig(-1, 0)
end
