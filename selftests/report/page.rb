# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "browser"

# The html format's page, as its reader sees it: by the text and the pixels on the screen.
class Page
  ROW_HEIGHT = 20

  # `left` and `width` are percent of the graph.
  Frame = Struct.new(:label, :row, :left, :width, :colour, :point)

  def initialize(path, **options)
    @browser = Browser.shared.visit(path, **options)
  end

  def press(*keys, **options) = tap { @browser.press(*keys, **options) }

  def type(text) = tap { @browser.type(text) }

  def hover(point) = tap { @browser.hover(point) }

  def drag(from, to) = tap { @browser.drag(from, to) }

  def scroll(id, pixels = 1e9)
    run("document.getElementById('#{id}').scrollTop += #{pixels}")
    tap { @browser.settle }
  end

  def reload = tap { @browser.reload }

  def back = tap { @browser.go(-1) }

  def forward = tap { @browser.go(1) }

  def resize(*size) = tap { @browser.resize(*size).then { @browser.settle } }

  def address = run("location.hash.slice(1)")

  # The left, top, right and bottom of each element that is displayed.
  def boxes(selector)
    run("[...document.querySelectorAll(#{selector.to_json})]" \
        ".map(each => each.getBoundingClientRect()).filter(box => box.width)" \
        ".map(box => [box.left, box.top, box.right, box.bottom])")
  end

  def run(script) = @browser.run(script)

  def requests = @browser.requests

  # Of the elements that are displayed.
  def texts(selector)
    run("[...document.querySelectorAll(#{selector.to_json})]" \
        ".filter(each => each.checkVisibility()).map(each => each.textContent)")
  end

  def text(selector) = texts(selector).first

  def tip = texts("#tip > *")

  # Clicks a point, or the first element of a selector that has a text in it.
  def click(target, text = "", **options)
    target = run(<<~JS) if target.is_a?(String)
      { const box = [...document.querySelectorAll(#{target.to_json})]
          .find(each => each.textContent.includes(#{text.to_json})).getBoundingClientRect();
        [box.x + box.width / 2, box.y + box.height / 2] }
    JS
    tap { @browser.click(target, **options) }
  end

  def colour(key) = run("getComputedStyle(document.body).getPropertyValue('--#{key}')")

  # The table's rows in sight, each as its name and its weights.
  def rows
    run(<<~JS)
      [...document.querySelectorAll('#rows .row')].map(row => [
        [...row.querySelectorAll('.code')].map(part => part.textContent).join(''),
        ...[...row.querySelectorAll('.weight .faint')].map(weight => weight.textContent)])
    JS
  end

  # The graph's frames in sight that are wide enough for a label.
  def frames
    left, top, width, drawn = canvas("graph")
    drawn.each_cons(2).filter_map do |(_, colour, x, y, span), (call, _, label)|
      next unless call == "fillText"

      Frame.new(label, (y / ROW_HEIGHT).round, (100.0 * x / width).round,
                (100.0 * (span + 1) / width).round, colour, [left + x + (span / 2), top + y + 10])
    end
  end

  def frame(label) = frames.find { _1.label == label } || raise(KTAP::Failure, "no frame #{label}")

  def shape = frames.map { |frame| frame.to_a.first(4) }

  # The timeline's threads in sight, each as its name and its weight.
  def threads = lane_texts.map { _1[2] }.each_slice(2).to_a

  def thread_name(name) = [40, lane_middle(name)]

  # The point of a thread's lane that is a part of the way across, and `down` from its middle.
  def lane(name, part, down: 0)
    left, _, width, drawn = canvas("timeline")
    ruler = drawn.drop_while { |_, _, text| !text.to_s.start_with?("Threads") }
    names = ruler.assoc("fillRect")[2]
    [left + names + ((width - names) * part), lane_middle(name) + down]
  end

  def pixel(point) = rgba(point).then { _1.last.zero? ? nil : "##{_1.pack('C3').unpack1('H*')}" }

  def opacity(point) = rgba(point).last

  # The names of requests in sight, each with its figures.
  def endpoints = texts("#endpoint-rows .endpoint > :not(.split)").each_slice(6).to_a

  # The points of the plot's solid dots, of one colour or of all.
  def dots(key = nil)
    left, top, _, drawn = canvas("plot")
    fill = key && colour(key)
    drawn.filter_map do |call, style, *box|
      x, y, width, height = box
      next unless call == "fillRect" && width == height && [nil, style].include?(fill)

      [left + x + (width / 2), top + y + (height / 2)]
    end
  end

  private

  def rgba(point)
    left, top = canvas("timeline")
    run("[...document.querySelector('#timeline canvas').getContext('2d')" \
        ".getImageData(#{point[0] - left}, #{point[1] - top}, 1, 1).data]")
  end

  def canvas(id)
    run("{ const canvas = document.querySelector('##{id} canvas');" \
        "  const box = canvas.getBoundingClientRect(); [box.x, box.y, box.width, canvas.drawn] }")
  end

  def lane_texts
    canvas("timeline").last.to_a.select { _1.first == "fillText" }
                      .take_while { |_, _, text| !text.start_with?("Threads") }
  end

  def lane_middle(name) = canvas("timeline")[1] + lane_texts.find { _1[2] == name }[4]
end

# Mixed into every test.
module Pages
  def open_page(capture, *args, **options)
    File.write("page.html", export(capture, "html", *args))
    Page.new("page.html", **options)
  end
end

KTAP::Context.include(Pages)
