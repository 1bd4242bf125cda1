# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Plays a server to rprof-report: writes the wall records of requests, and keeps the truth.

require_relative "helper"

# One thread of a server, whose capture may have others.
class Worker
  # The fields of each kind of step. A step that has a statement is of the kind :io or :cpu.
  STATES = { cpu: %w[running], gc: %w[running], gvl: %w[gvl], preempted: %w[preempted],
             lock: %w[blocked lock], io: %w[blocked io], sleep: %w[blocked sleep] }.freeze
  PUMA = Capture.frame("Puma::Request#handle_request", "/gems/puma-6.4/lib/request.rb", 99)
  TICK = Capture::PERIOD

  Step = Struct.new(:kind, :ns, :frames, :sql)
  Served = Struct.new(:number, :name, :from, :to) do
    def duration = to - from
  end

  attr_accessor :capture, :thread, :time
  attr_reader :served

  def self.step(kind, milliseconds, frames = [], sql: nil)
    Step.new(kind, (milliseconds * MS).round, frames, sql)
  end

  # With `random`, ticks come as the module's do; otherwise one ends each period of running.
  def initialize(capture, tid = 1, time: SECOND, random: nil)
    @capture = capture
    @thread = [412, tid, "puma srv tp #{tid}"]
    @time = time
    @random = random
    @number = (tid - 1) * 100_000
    @served = []
    @ticks = Hash.new { |ticks, period| ticks[period] = (period * TICK) + random.rand(1...TICK) }
  end

  def idle(milliseconds = 50) = play(Worker.step(:sleep, milliseconds))

  # A block plays the steps itself.
  def serve(name, *steps, **ids)
    from = @time
    @number += 1
    steps.each { |step| play(step, @number, name, **ids) }
    yield @number if block_given?
    @served << Served.new(@number, name, from, @time)
    self
  end

  def play(step, number = 0, name = nil, **ids)
    from = @time
    @time += step.ns
    capture.context(number, name, thread:, sql: step.sql, **ids)
    if STATES.fetch(step.kind) == %w[running]
      ticks(from).each { |time| write(step, TICK, time) }
    else
      write(step, step.ns, @time)
    end
    self
  end

  private

  def ticks(from)
    return (from + TICK).step(@time, TICK) unless @random

    (from / TICK..@time / TICK).map(&@ticks).select { |time| time > from && time <= @time }
  end

  def write(step, weight, time)
    state, wait = STATES.fetch(step.kind).map { |word| Capture.word(word) }
    frames = [PUMA, *step.frames]
    frames << Capture.frame("(garbage collection)", nil, 0, kind: "gc") if step.kind == :gc
    capture.full("wall", frames, weight, { state:, wait: }, time:, thread:)
  end
end

# Mixed into every test.
module Server
  QUERY = "SELECT * FROM items WHERE order_id = ?"
  CONTROLLER = Capture.frame("OrdersController#index", "/srv/app/orders_controller.rb", 7)
  VIEW = Capture.frame("index.html.erb", "/srv/app/index.html.erb", 3)

  def step(...) = Worker.step(...)

  def in_gem(label) = Capture.frame(label, "/gems/activerecord-7.2/lib/record.rb", 5)

  def query(milliseconds)
    step(:io, milliseconds, [CONTROLLER, in_gem("Relation#load"), in_gem("Adapter#log")],
         sql: QUERY)
  end

  def regexp(milliseconds)
    step(:cpu, milliseconds, [CONTROLLER, in_gem("render"), VIEW, Capture.cfunc("Regexp#match?")])
  end

  # Twenty orders that take 30 ms, and one that takes 530.
  def shop(capture = Capture.new)
    worker = Worker.new(capture).idle
    20.times { |n| worker.serve("Orders#index", query(10), regexp(20), id: "usual-#{n}").idle }
    worker.serve("Orders#index", query(130), regexp(400), id: "slow", trace_id: "4bf9").idle
    3.times { worker.serve("Users#show", step(:lock, 5, [CONTROLLER])).idle }
    capture
  end

  # The rows of the table of requests, by name, each a hash by the titles of the columns.
  def endpoints(text)
    head, *rows = text[/^ +seen .*?\n\n/m].lines(chomp: true).grep_v(/^and |^$/)
    titles = head.split[..-2]
    rows.to_h do |row|
      cells = row.strip.split(/ +(?!ms |us |s | )/, titles.size + 1)
      [cells.last, titles.zip(cells).to_h]
    end
  end

  def requests(capture, *args) = endpoints(export(capture, "text", "--requests", *args))

  def nanoseconds(text)
    text[/[\d.]+/].to_f * { "us" => 1000, "ms" => MS, "s" => SECOND }.fetch(text[/[a-z]+/])
  end
end

KTAP::Context.include(Server)
