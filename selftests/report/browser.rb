# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "dev_tools"

# Uses a page in Chromium. Input arrives as a user's does.
class Browser < DevTools
  SHIFT = 8

  # A canvas cannot be asked what it shows, so each keeps a list of what is drawn on it.
  SPY = <<~JS
    {
      const pen = CanvasRenderingContext2D.prototype;
      for (const name of ['fillText', 'fillRect']) {
        const draw = pen[name];
        pen[name] = function (...args) {
          (this.canvas.drawn ??= []).push([name, this.fillStyle, ...args]);
          draw.apply(this, args);
        };
      }
      const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, 'width');
      Object.defineProperty(HTMLCanvasElement.prototype, 'width',
        { ...width, set(value) { this.drawn = []; width.set.call(this, value); } });
    }
  JS

  def self.need
    installed = ENV.fetch("PATH").split(":").any? { |dir| File.executable?("#{dir}/chromium") }
    KTAP.missing "needs the package chromium" unless installed
  end

  # Tests share one, since starting it takes longer than most of them.
  def self.shared(*flags)
    need
    @shared ||= new(flags).tap { |browser| at_exit { browser.quit } }
  end

  def initialize(flags)
    super
    call "Emulation.setFocusEmulationEnabled", enabled: true
    call "Page.addScriptToEvaluateOnNewDocument", source: SPY
  end

  def visit(path, fragment: nil, size: [1400, 800], dark: false, scale: 1)
    navigate "about:blank"
    resize(*size, scale:)
    call "Emulation.setEmulatedMedia",
         features: [{ name: "prefers-color-scheme", value: dark ? "dark" : "light" },
                    { name: "prefers-reduced-motion", value: "reduce" }]
    requests.clear
    navigate ["file://#{File.expand_path(path)}", *fragment].join("#")
    settle
  end

  def resize(width, height, scale: 1)
    call "Emulation.setDeviceMetricsOverride", width:, height:, deviceScaleFactor: scale,
                                               mobile: false
  end

  def reload = load("Page.reload").then { settle }

  # Back for -1, Forward for 1.
  def go(steps)
    run "new Promise(done => { addEventListener('popstate', () => done()); history.go(#{steps}); })"
    settle
  end

  def run(expression)
    reply = call("Runtime.evaluate", expression:, returnByValue: true, awaitPromise: true)
    raise KTAP::Failure, "#{expression}: #{reply['exceptionDetails']}" if reply["exceptionDetails"]

    reply["result"]["value"]
  end

  # Waits three frames: for the page's answer, the resizing that follows, and the answer to that.
  def settle
    run "(async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame); })()"
    self
  end

  def mouse(type, point, **options)
    call "Input.dispatchMouseEvent", type: "mouse#{type.capitalize}", x: point[0], y: point[1],
                                     **options
  end

  def hover(point) = mouse(:moved, point).then { settle }

  def drag(from, to, shift: false)
    options = { button: "left", clickCount: 1, modifiers: shift ? SHIFT : 0 }
    mouse :moved, from
    mouse :pressed, from, **options
    mouse :moved, to, **options
    mouse :released, to, **options
    settle
  end

  def click(point, shift: false) = drag(point, point, shift:)

  # A key is a character, or a name such as "ArrowDown".
  def press(*keys, shift: false)
    keys.each do |key|
      options = { key:, modifiers: shift ? SHIFT : 0, windowsVirtualKeyCode: key == "Tab" ? 9 : 0 }
      call "Input.dispatchKeyEvent", type: "keyDown", text: key.size == 1 ? key : "", **options
      call "Input.dispatchKeyEvent", type: "keyUp", **options
    end
    settle
  end

  # A keyboard repeats more slowly than the page draws, which skips the steps that come faster.
  def hold(key, times)
    times.times do |n|
      call "Input.dispatchKeyEvent", type: "keyDown", key:, autoRepeat: n.positive?
      settle
    end
    call "Input.dispatchKeyEvent", type: "keyUp", key: key
    settle
  end

  def type(text) = call("Input.insertText", text:).then { settle }

  # A PNG of the window, or of a `clip` of the page.
  def picture(**options) = call("Page.captureScreenshot", **options)["data"].unpack1("m")

  def screenshot(path) = File.binwrite(path, picture)
end
