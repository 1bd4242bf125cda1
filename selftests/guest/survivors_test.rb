#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# dump --live tells a leak from garbage, and follows objects from file to file.
# addresses: fixed
# cost: 20
# kernels: 6.12

require_relative "../lib/allocs"

EXACT = %w[-e alloc -e free -c 1].freeze
# The GC takes any word on the machine's stack for a reference, so a few dead objects may linger.
STRAYS = 3

def tell(child, line) = assert_equal("done", child.tap { _1.puts(line) }.gets)

# Each key is a class, after the frame of its cohort if it has one.
def assert_live(expected, *files)
  found = Hash.new(0)
  rprofctl!("dump", *files, "--live", "-ffolded").out.each_line do |line|
    match = line.match(/\[(Kept|Temp|Junk|Bloat)\] (\d+)$/) or next
    found["#{line[/\A\[.*?\]/]}#{match[1]}"] += match[2].to_i
  end
  (expected.keys | found.keys).each do |key|
    assert_near expected.fetch(key, 0), found[key], STRAYS, "#{key} in #{found}"
  end
end

Allocs.rubies.each do |name, ruby|
  KTAP.test "survivors, young objects and those of killed workers are apart on #{name}" do
    child = start_workload("keeper", ruby.call)
    start_session(*EXACT, "-p", child.pid)
    tell child, "keep Kept, 50; waste Junk, 200; collect; waste Junk, 300"
    tell child, "in_worker { keep Bloat, 100; waste Junk, 20; collect; waste Temp, 400 }"
    rprofctl! "stop"

    assert_live({ "Kept" => 50, "[young]Junk" => 300, "[process ended]Bloat" => 100,
                  "[young, process ended]Temp" => 400 })
    leaders = rprofctl!("dump", "--live").out.scan(/^classes by objects:\n.*\n.* (\w+)$/)
    assert_equal %w[Kept Bloat Junk Temp], leaders.flatten
  end
end

KTAP.test "a collection that frees nothing counts, and one that is still sweeping does not" do
  child = start_workload("keeper")
  tell child, "waste Object, 50_000"
  start_session(*%w[-e alloc --if], 'class == "Kept" || class == "Junk"', *%w[-e free -c 1],
                "-p", child.pid)
  tell child, "keep Kept, 50; collect"
  wait_until("the survivors") { rprofctl!("dump", "--live").out.match?(/^alloc: 50 samples/) }
  tell child, "waste Junk, 300; collect immediate_sweep: false"
  rprofctl! "stop"

  swept = records("-e", "free").size
  assert swept < 250, "the sweep was not lazy"
  assert_live({ "Kept" => 50, "[young]Junk" => 300 - swept })
end

KTAP.test "a command's own objects and a daemon's are not those of an ended worker" do
  need_module
  child = launch(Paths::RPROFCTL, "record", *EXACT, "--", *Ruby.debian.command(workload("keeper")))
  assert_equal "ready", child.gets
  wait_until("the attach") { attached.any? }
  tell child, "keep Kept, 50; Process.daemon(true, true)"
  tell child, "in_worker { waste Temp, 100 }; keep Bloat, 70; collect; waste Junk, 30"
  assert_equal 0, child.finish.status

  assert_live({ "Kept" => 50, "Bloat" => 70, "[young]Junk" => 30,
                "[young, process ended]Temp" => 100 })
end

KTAP.test "an object that one of a fleet's files has is freed in another" do
  need_module
  child = start_workload("keeper")
  session = launch(Paths::RPROFCTL, "record", *EXACT, "--every=200ms", "-oout", "-p", child.pid)
  lines = ["keep Kept, 50; keep Temp, 400", "collect", "drop Temp; keep Temp, 100", "collect"]
  lines.each do |line|
    since = Time.now.utc.strftime("out/rprof-%Y%m%dT%H%M%S.%LZ")
    wait_until("a later interval") { Dir["out/rprof-*"].any? { _1 > since } }
    tell child, line
  end
  session.signal(:INT)
  assert_equal 0, session.finish.status

  files = Dir["out/rprof-*"]
  [files, files.reverse].each { assert_live({ "Kept" => 50, "Temp" => 100 }, *_1) }
end
