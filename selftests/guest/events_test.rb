#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Known numbers of exceptions, GCs, calls, objects and waits give exactly those records, on each
# kernel and each Ruby.
# guest: -s
# also: newest-16k-arm64
# cost: 35

require_relative "../lib/doings"

ADD = "method:Shop::Cart#add"
ADDS = ["-e", ADD, *%w[sku=item.@sku quantity=quantity gift=gift].map { "--capture=#{_1}" }].freeze
COUNT = 20
TOLERANCE = 0.02
IDLERS = { "sleep" => "Kernel#sleep", "io" => "IO#read", "lock" => "Thread::Mutex#lock" }.freeze
BLUNDERS = [%w[NameError Nowhere], %w[NoMethodError frobnicate],
            ["NoMemoryError", "failed to allocate memory"],
            ["SystemStackError", "stack level too deep"]].freeze

# Mixed into every test.
module Checks
  def assert_raises_seen(raises)
    rounds = Array.new(COUNT) do |n|
      [["Shop::OutOfStock", "no sku #{n}"], ["ArgumentError", 'invalid value for Integer(): "x"'],
       %w[EOFError EOFError]]
    end
    assert_equal rounds.flatten(1) + BLUNDERS, fields(raises, "class", "message")
    tops = raises.map { _1["frames"][0].values_at("label", "line") }
    line = line_of(workload("doings"), '"no sku')
    assert_equal ["block (2 levels) in Doings#raises", line], tops[0]
    assert_equal "Kernel#Integer", tops[1][0], "the C method that raised"
    assert_equal "Doings#bottomless", tops.last[0], "the method that overflowed"
  end

  def assert_pauses_seen(pauses, first, majors_before, last, majors_after)
    cycles = pauses.group_by { _1.dig("fields", "cycle") }.slice(*(first + 1..last))
    assert_equal [*first + 1..last], cycles.keys, "the cycles of GC.stat"
    assert_equal(majors_after - majors_before, cycles.count { |_, own| own[0]["fields"]["major"] })

    forced, *natural = cycles.values
    assert_equal [["full", true, "method"]], fields(forced, "phase", "major", "reason")
    assert_equal "GC.start", labels(forced[0]).first
    natural.each do |own|
      assert_includes [%w[mark newobj], %w[full newobj]], fields(own, "phase", "reason").first
      assert_includes labels(own[0]), "Doings#litter"
    end
    assert natural.any? { _1.size > 1 }, "no cycle swept lazily, in several pauses"
    assert pauses.all? { _1["weight"].positive? }, "a pause without a length"
  end

  def assert_calls_seen(calls, pid)
    round = ->(n) { [[1, false], [n, n > 2], [n, "yes"], [0, false]].map { ["sku-#{n}", *_1] } }
    assert_equal (0...COUNT).flat_map(&round) * 3, fields(calls, "sku", "quantity", "gift")
    assert_equal ["Shop::Cart#add"], calls.map { labels(_1).first }.uniq
    assert_equal [[true, true], [true, false], [false, false]],
                 calls.uniq { _1["tid"] }.map { [_1["pid"] == pid, _1["tid"] == pid] }
  end

  def assert_adds_up(records, least, most)
    assert total(records).between?(least * (1 - TOLERANCE), most * (1 + TOLERANCE)),
           "#{records.dig(0, 'thread')} weighs #{total(records)}, not #{least} to #{most}"
  end

  def assert_idlers_seen(threads, least, most)
    IDLERS.each do |wait, top|
      own = threads.fetch("idle #{wait}")
      longest = own.max_by { _1["weight"] }
      assert_equal [["blocked", wait]], fields([longest], "state", "wait")
      assert_equal top, labels(longest).first
      assert_adds_up own, least, most
    end
  end

  # Ruby lets a thread keep the GVL for 100 ms, or from 3.4 on at least 50.
  def assert_gvl_wait_seen(woken)
    waits = woken.select { _1["fields"]["state"] == "gvl" && labels(_1)[0] == "Thread::Queue#pop" }
    assert total(waits) > 30_000_000, "the woken thread waited #{total(waits)} ns for the GVL"
    holders = rprofctl!("dump", "--thread=woken", "--group-by=gvl-holder").out
    assert_match(/group\n.* gvl-holder=.*Doings#(spin|now)$/, holders)
  end
end

KTAP::Context.include(Checks)

Doings.on_each_ruby "each exception, GC pause and call is seen" do |child|
  order child, "fills", 40_000
  counts = nil
  events = events_of(child, "-e", "raise", "-e", "gc", *(ADDS if Processor::WATCHPOINTS)) do
    order child, "raises", COUNT
    order child, "blunders"
    counts = order(child, "collects", 4)
    %w[adds adds_in_thread adds_in_child].each { order child, _1, COUNT }
  end
  assert_equal ["gc", *(ADD if Processor::WATCHPOINTS), "raise"], events.keys.sort
  assert_raises_seen events["raise"]
  assert !notices.include?("raise:"), notices
  assert_pauses_seen events["gc"], *counts
  assert_calls_seen events[ADD], child.pid if Processor::WATCHPOINTS
end

Doings.on_each_ruby "wall tells waits apart, and adds up to each thread's life" do |child|
  order child, "idles"
  life = ended = inside = nil
  before = clock
  events = events_of(child, "-e", "wall") do
    from = clock
    life = order(child, "bursts", 100)
    ended = clock
    order child, "contends", 400
    inside = clock - from
  end
  threads = events["wall"].group_by { _1["thread"] }
  assert_idlers_seen threads, inside, clock - before
  assert_adds_up events["wall"].select { _1["tid"] == child.pid }, inside, clock - before
  # A tick may meet it before it has its name, and Ruby may give its tid to a later thread.
  tid = threads.fetch("bursts").first["tid"]
  assert_adds_up events["wall"].select { _1["tid"] == tid && _1["time_ns"] <= ended }, *life
  assert_gvl_wait_seen threads.fetch("woken")
  assert(threads.fetch("spinner").any? do |record|
    record.dig("fields", "state") == "running" && labels(record).include?("Doings#spin")
  end, "the spinner never ran")
end

Doings.on_each_ruby "each object, probe and tick is seen" do |child|
  probes = ["uprobe:libc:getppid", Processor.kprobe("getppid")]
  timed = probes.flat_map { ["-e", _1, "--slower-than", "1ns", "--as", "timed #{_1[0]}"] }
  events = events_of(child, "-e", "cpu", "--native", *probes.flat_map { ["-e", _1] }, *timed,
                     "-e", "alloc", "-c", 1, "--if", 'class == "Shop::Item"', "-e", "free") do
    order child, "hoards", 50
  end
  [*probes, "timed u", "timed k", "alloc"].each do |event|
    assert_equal ["a hoarder of many items"] * 50, events[event].map { _1["thread"] }, event
    assert events[event].all? { labels(_1).grep(/Doings#hoards/).any? }, "the stacks of #{event}"
    # musl has no unwind information.
    broken = events[event].select { labels(_1).include?("(unknown: native frames missing)") }
    assert_equal File.read("/proc/#{child.pid}/maps").include?("musl"), broken.any?, event
  end
  # The GC takes any word on the machine's stack for a reference.
  assert_includes 5..8, records("--live").size, "the survivors"
  assert events["cpu"].any? { labels(_1).include?("Doings#spin") }, "no tick met the spin"
  assert events["cpu"].any? { kinds(_1).include?("native") }, "no tick has a native frame"
end

Doings.on_each_ruby "sampled objects add up to the VM's count" do |child|
  counted = nil
  events = events_of(child, "-e", "alloc", "-c", 64) { counted, = order(child, "litters", 20_000) }
  assert_includes (0.9 * counted)..(1.1 * counted), total(events["alloc"])
end
