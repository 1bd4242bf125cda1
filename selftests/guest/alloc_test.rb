#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# alloc sees every object at its line, and its samples estimate the same.
# cost: 125
# kernels: 6.12

require_relative "../lib/allocs"

Allocs.rubies.each do |name, ruby|
  KTAP.test "-c 1 sees every kind of object, at its line, on #{name}" do
    _, summary = record_allocs(ruby.call, "-e alloc -c 1", "literals 100", "kinds 100")

    expected = { "string" => "String", "array" => "Array", "hash" => "Hash", "empty" => "Array",
                 "blank" => "Hash", "list" => "Array", "proc" => "Proc", "time" => "Time",
                 "mutex" => "Thread::Mutex" }
    found = sites
    assert_equal expected.to_a.to_h { [_1, 100] }, found.slice(*expected.to_a)
    assert_equal 200, found[%w[wide String]], "a literal and its product"
    assert_near(*coverage(summary), 1, "the VM's count")
  end

  KTAP.test "samples weigh what they stand for, in any rhythm and size of slot, on #{name}" do
    _, summary = record_allocs(ruby.call, "-e alloc -c 64", "rhythm 240000")

    found = sites
    total = found.values.sum
    { %w[often Junk] => 50, %w[sized String] => 33.3,
      %w[seldom Kept] => 16.7 }.each do |site, share|
      assert_near share, 100.0 * found.fetch(site) / total, 5, "the share of #{site}"
    end
    seen, counted = coverage(summary)
    assert_near 240_000, counted, 5000, "the VM's count"
    assert_near counted, seen, counted / 20, "the weights"
  end
end

KTAP.test "on a real gem, the total is GC.stat's, and sampled shares are the exact ones" do
  need_module
  child = launch(*Ruby.debian.command(workload("allocs_gem"))).tap(&:gets)
  exact, sampled = [["1", 1], ["64", 8]].map do |period, count|
    start_session "-e", "alloc", "-c", period, "-p", child.pid
    counted = ask(child, count)
    rprofctl! "stop"
    innermost_frames.tap { assert_near counted, _1.values.sum, counted / 100, "the total" }
  end

  exact.max_by(10, &:last).each do |site, weight|
    assert_near 100.0 * weight / exact.values.sum, 100.0 * sampled[site] / sampled.values.sum, 5,
                "the share of #{site}"
  end
end

KTAP.test "what a compaction moves is not counted as made" do
  _, summary = record_allocs(Ruby.stripped("3.4"), "-e alloc -c 64", "leak 40000", "compact",
                             "churn 10000")

  seen, counted = coverage(summary)
  assert_near counted, seen, counted / 20, "the weights"
end

KTAP.test "by default a sample stands for 512 objects" do
  record_allocs(Ruby.debian, "-e alloc", "churn 100000") do
    assert_near 100_000, sessions.dig(0, "events", 0, "objects_counted"), 1000, "status"
    assert_match(/so far, saw (99|100|101)%/, rprofctl!("dump").out)
  end

  assert_equal [512], records("-e", "alloc").map { _1["weight"] }.uniq
  assert_near 100_000, sites.fetch(%w[churn Junk]), 5000, "the weights"
end

KTAP.test "samples follow the allocator from thread to thread" do
  record_allocs(Ruby.debian, "-e alloc -c 64", "relay 40000")

  [%w[boss Junk], %w[worker Kept]].each { assert_near 20_000, sites.fetch(_1), 3000, _1 }
end

KTAP.test "a small -c records one object of each N, with its size and generation" do
  child, = record_allocs(Ruby.conda("3.4"), "-e alloc -c 10", "kinds 200", "collect", "kinds 200")

  all = records("-e", "alloc")
  assert_equal [[10, child.pid]], all.map { _1.values_at("weight", "pid") }.uniq
  assert_equal (1..all.size).to_a, all.map { _1["fields"]["id"] }
  assert_equal %w[address class bytes generation id], all.first["fields"].keys
  wide = all.select { Allocs::SITES[_1.dig("frames", 0, "line")] == "wide" }.map { _1["fields"] }
  assert_equal [40, 640], wide.select { _1["class"] == "String" }.map { _1["bytes"] }.uniq.sort
  assert_equal wide.first["generation"] + 1, wide.last["generation"], "after one GC"
end

KTAP.test "--if chooses among the objects, and leaves the share that was seen alone" do
  _, summary = record_allocs(Ruby.debian, '-e alloc --if class=="Kept" -c 1', "leak 500")

  assert_equal({ %w[kept Kept] => 50 }, sites)
  assert_near(*coverage(summary), 1, "the VM's count")
end

Allocs.extra_test "sessions sample side by side, and one that finds no debug register says so" do
  child = start_workload("allocs", Ruby.conda("3.4"))
  ids = Array.new(3) { start_session("-e", "alloc", "-c", 64, "-o", "#{_1}.data", "-p", child.pid) }
  ask child, "churn 20000"
  summaries = ids.map { rprofctl!("stop", _1) }.map { _1.out + _1.err }

  assert_equal [false, false, true], summaries.map { _1.include?("no debug register is free") }
  3.times { assert_near 20_000, sites("#{_1}.data").fetch(%w[churn Junk]), 2000, "session #{_1}" }
end

KTAP.test "a session takes none of the kernel's hotplug states" do
  states = "/sys/devices/system/cpu/hotplug/states"
  need_module
  before = File.read(states)
  record_allocs(Ruby.debian, "-e alloc", "churn 5000") { assert_equal before, File.read(states) }

  assert_near 5000, sites.fetch(%w[churn Junk]), 1024, "the weights"
end

Allocs.extra_test "sampling goes on when a CPU leaves and comes back" do
  online = "/sys/devices/system/cpu/cpu1/online"
  record_allocs(Ruby.debian, "-e alloc -c 64") do |child|
    skip "needs a second CPU that can go offline" unless File.writable?(online)
    %w[0 1].each { File.write(online, _1) }
    execute! "taskset", "-p", "2", child.pid
    ask child, "churn 20000"
  end

  assert_near 20_000, sites.fetch(%w[churn Junk]), 1000, "the weights"
end

KTAP.test "the share that was seen holds for workers that live for a few samples" do
  _, summary = record_allocs(Ruby.debian, "-e alloc", "jobs 50")

  seen, counted = coverage(summary)
  assert_near 50 * (137 + 1400), counted, 50 * 409, "the VM's count, less a page of each worker"
  assert_near counted, seen, counted * 0.15, "the weights"
end

KTAP.test "samples that are lost do not count as seen" do
  _, summary = record_allocs(Ruby.debian, "-e alloc -c 64") do |child|
    collector = sessions.first["collector"]
    module_patience 0
    # Each CPU has a ring of its own to fill.
    execute! "taskset", "-p", "1", child.pid
    while_stopped(collector) { ask child, "deep 40000" }
  end

  seen, counted = coverage(summary)
  assert_near 40_000, counted, 1000, "the VM's count"
  kept = innermost_frames.sum { |frames, weight| frames.last == "[Junk]" ? weight : 0 }
  assert_near kept, seen, 5 * 64, "the weights in the capture"
  assert seen < 30_000, "too little was lost: #{summary}"
end

Allocs.extra_test "a stopped collector loses records, counts them, and lets the target run" do
  _, summary = record_allocs(Ruby.debian, "-e alloc -c 1") do |child|
    collector = sessions.first["collector"]
    module_patience 0
    while_stopped(collector) { ask child, "churn 10000" }
  end

  lines = rprofctl!("dump", "-f", "jsonl").out.lines
  lost = lines.grep(/"event":"lost"/).sum { JSON.parse(_1)["weight"] }
  assert lost.positive?, "nothing was lost"
  assert_near 10_000, lost + lines.grep(/\A\{"event":"alloc"/).size, 50, "recorded and lost"
  assert_near 10_000 - lost, coverage(summary).first, 50, "what was seen"
end
