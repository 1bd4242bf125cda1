# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What the tests of the html, speedscope and firefox formats share.

require_relative "browser"
require_relative "helper"

# Ten seconds of three threads, of which the first only sleeps.
class Service
  START = 100 * SECOND
  MAIN = [412, 412, nil].freeze
  WEB = [412, 413, "web"].freeze
  JOBS = [412, 414, "jobs"].freeze
  SERVE = Capture.frame("Puma::Server#serve", "/srv/gems/puma-6.4.2/lib/puma/server.rb", 7)
  ESCAPE = Capture.frame("ERB#escape", "/usr/lib/ruby/3.1.0/erb.rb", 3)

  # A thread, the seconds at which a stretch starts and ends, its state, its wait and its stack.
  STRETCHES = [
    [MAIN, 0, 10, "blocked", "sleep", ["<main>", Capture.cfunc("Kernel#sleep")]],
    [WEB, 0, 4, "running", nil, [SERVE, Capture.frame("parse", "app.rb", 11)]],
    [WEB, 4, 6, "gvl", nil, [SERVE, "draw"]],
    [WEB, 6, 9, "running", nil, [SERVE, "draw", ESCAPE]],
    [WEB, 9, 10, "blocked", "io", [SERVE, Capture.cfunc("IO#read")]],
    [JOBS, 0, 4, "gvl", nil, ["work"]],
    [JOBS, 4, 5, "running", nil, ["work", Capture.frame("parse", "app.rb", 12)]],
    [JOBS, 5, 10, "blocked", "lock", ["work", Capture.cfunc("Mutex#lock")]]
  ].freeze

  def self.capture = new.capture

  def capture
    @capture = Capture.new.record(:start, START, 1_700_000_000 * SECOND)
                      .record(:process, 412, "ruby shop.rb", "3.1.2")
    %w[cpu wall].each { |name| @capture.event(name, name == "wall" ? %w[state wait] : []) }
    add "gc", WEB, 2.2, [SERVE, "parse"], SECOND / 5, cycle: 7, major: true
    add "raise", JOBS, 4.5, %w[work parse], 1, class: Capture.word("KeyError"), message: "no id"
    STRETCHES.each { |stretch| add_stretch(*stretch) }
    @capture
  end

  private

  def add(event, thread, second, *sample)
    @capture.full(event, *sample, time: START + (second * SECOND).round, thread:)
  end

  def add_stretch(thread, *seconds, state, wait, stack)
    from, to = seconds
    add "wall", thread, to, stack, (to - from) * SECOND,
        state: Capture.word(state), wait: wait && Capture.word(wait)
    return unless state == "running"

    (from * 100).upto((to * 100) - 1) do |tick|
      add "cpu", thread, (tick + 0.5) / 100, stack, Capture::PERIOD
    end
  end
end

# Mixed into every test.
module Viewers
  DEPTH = 10_000

  def deep_capture = Capture.new.sample(["main", *["deep"] * (DEPTH - 2), "leaf"], count: 3)

  # The directory of a package that fetch-readers has fetched.
  def reader(package)
    home = "#{Paths::CACHE}/readers/#{package}"
    KTAP.missing "#{package} is missing; `make check` fetches it with npm" unless Dir.exist?(home)
    home
  end
end

KTAP::Context.include(Viewers)
