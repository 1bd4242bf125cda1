#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Which of wall's waits are idle, and who held the GVL. The holders' truth is a simulated schedule.

require_relative "helper"

SLEEP = Capture.cfunc("Kernel#sleep")
POP = Capture.cfunc("Thread::Queue#pop")
READ = Capture.cfunc("IO#wait_readable")
LOOP = Capture.cfunc("Kernel#loop")

def library(label) = Capture.frame(label, "/gems/some-1.0/lib/some.rb")

POOL = library("block in Puma::ThreadPool#spawn_thread")
REQUEST = [POOL, library("Puma::Request#handle_request")].freeze
SIDEKIQ = library("Sidekiq::Processor#process_one")

def state(name)
  blocked = %w[sleep io lock].include?(name)
  { state: Capture.word(blocked ? "blocked" : name), wait: (Capture.word(name) if blocked) }
end

def idle?(stack, wait, capture = Capture.new)
  folded(capture.full("wall", stack, SECOND, state(wait)), "--no-idle").empty?
end

def server(path = "test.data", idle: 9)
  capture = Capture.new.record(:start, 0, 1)
  capture.full("wall", [POOL, SLEEP], idle * SECOND, state("sleep"), time: 9 * SECOND)
  capture.full("wall", [*REQUEST, "ask", READ], SECOND, state("io"), time: 10 * SECOND).save(path)
end

KTAP.test "a wait for work is idle" do
  [[[POOL, Capture.cfunc("Thread::ConditionVariable#wait")], "sleep"],
   [["<main>", library("Puma::Cluster#run"), READ], "io"],
   [[SIDEKIQ, library("RedisClient#blocking_call"), READ], "io"],
   [[library("Reaper.run"), SLEEP], "sleep"], [["work", POP], "sleep"],
   [["poll", LOOP, "block in poll", SLEEP], "sleep"]].each { assert idle?(*_1), _1.inspect }
end

KTAP.test "a wait of the work itself is not" do
  [[["<main>", SLEEP], "sleep"], [["<main>", READ], "io"], [[POOL, SLEEP], "gvl"],
   [[POOL], "lock"], [[POOL], "running"], [["<main>", library("Pool#checkout"), POP], "sleep"],
   [[*REQUEST, "show", POP], "sleep"], [[*REQUEST, library("Puma::Client#read"), READ], "io"],
   [[SIDEKIQ, library("Sidekiq::Processor#dispatch"), "perform", LOOP, "block", SLEEP], "sleep"],
   [[Capture.frame("(unknown)", nil, kind: "unknown"), POOL], "sleep"]].each do |wait|
    assert !idle?(*wait), wait.inspect
  end
  assert !idle?(["work", POP], "sleep", Capture.new.context(1, "SomeJob")), "in a job"
end

KTAP.test "text sets idle apart, --idle counts it, and --no-idle drops it from any format" do
  text = export(server, "text")
  assert_match(/\Awall: 1 sample, 1.00 s in all$.*I.O +100.0%/m, text)
  assert_match(/^idle: 9.00 s waiting for work, 90.0% of all.*\n.*\n +9.00 s  block in Puma/, text)
  assert_equal nil, text[/Kernel#sleep/]
  assert_match(/^idle: 9.00 s/, report("--summary", server).out)
  assert_match(/ 90.0% .* Kernel#sleep/, export(server, "text", "--idle"))
  assert_equal nil, export(server, "text", "--no-idle")[/idle|Kernel#sleep/]

  (FORMATS - %w[text html]).each do |format|
    shown = [[], ["--no-idle"]].map { readable(report(server, "-f", format, *_1).out) }
    assert_equal [true, false], shown.map { _1.include?("Kernel#sleep") }, format
  end
  assert_refused report(server, "--idle", "--no-idle"), 2, /exclude each other/
end

KTAP.test "top and a diff leave idle out" do
  assert_match(/^wall: 1 sample.*without idle$/, report("--top", server).out)
  assert_includes report("--top", server, "--idle").out, "Kernel#sleep"
  assert_match(/\Awall: 1.00 s -> 1.00 s.*^idle: 9.00 s before and 2.00 s after/m,
               rprofctl!("diff", server, server("new.data", idle: 2), "--normalise=none").out)
end

# Thread 1 and thread 2 take turns with the GVL, while thread 3 waits for it. Thread 4 compresses
# without it, and another process runs too.
class Schedule < Capture
  attr_reader :truth

  def initialize(turns, lengths)
    super()
    @random = Random.new(7)
    @truth = Hash.new(0)
    @now = SECOND
    @ticks = Hash.new { |ticks, tid| ticks[tid] = SECOND + @random.rand(PERIOD) }
    note([1, 1, nil], "gvl", 1, @now)
    turns.times { lengths.each.with_index(1) { |(name, ns), tid| turn(tid, name, ns) } }
  end

  private

  def turn(tid, name, length)
    from = @now
    @now += (length * @random.rand(0.5..1.5)).to_i
    @truth["gvl-holder=#{name}"] += @now - from
    run([1, tid, nil], [name, library("Lib#work")], :holder)
    run([1, 4, nil], ["pack", Capture.cfunc("Zlib.deflate")], 4)
    run([2, 5, nil], ["elsewhere"], 5)
    note([1, 3, nil], "gvl", @now - from, @now)
    note([1, tid, nil], "io", MS / 10, @now + (MS / 10))
    note([1, 3 - tid, nil], "gvl", 1, @now + 1)
  end

  def run(thread, stack, timer)
    while @ticks[timer] < @now
      full("wall", stack, PERIOD, state("running"), time: @ticks[timer], thread:)
      @ticks[timer] += PERIOD
    end
  end

  def note(thread, what, length, time) = full("wall", %w[wait], length, state(what), time:, thread:)
end

def holders(*args)
  folded(*args, "--group-by=gvl-holder").transform_keys { _1[/[^;]*/] }
end

{ "long" => [20, { "hog" => 90 * MS, "mild" => 30 * MS }],
  "short" => [1500, { "hog" => 3 * MS, "mild" => MS }],
  "long and short" => [500, { "hog" => 15 * MS, "mild" => 4 * MS }] }.each do |kind, plan|
  KTAP.test "#{kind} waits for the GVL go to the code that held it, and add up" do
    schedule = Schedule.new(*plan)
    all = schedule.truth.values.sum
    found = holders(schedule.save, "--thread=3")
    assert_equal [schedule.truth.keys, all], [found.keys.sort, found.values.sum]
    assert (found["gvl-holder=hog"] - schedule.truth["gvl-holder=hog"]).abs < 0.04 * all,
           "#{found} for #{schedule.truth}"
  end
end

KTAP.test "a holder that was not seen is unknown, and without wall there is none" do
  path = Capture.new.full("wall", %w[a], SECOND, state("gvl"), time: 2 * SECOND).lost(1).save
  assert_equal({ "gvl-holder=(unknown: no tick met it)" => SECOND }, holders(path))
  assert_refused report(path, "--group-by=gvl-holder", "--trace"), 2, /use rprofctl dump/
  assert_refused report(Capture.new.sample(%w[a]).save, "--group-by=gvl-holder"), 2, /-e wall/
end
