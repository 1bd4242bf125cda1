#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What alloc recorded and free did not is what the program still holds.
# cost: 100
# kernels: 6.12

require_relative "../lib/allocs"

EXACT = "-e alloc -e free -c 1"

# The GC takes any word on the machine's stack for a reference, so a few dead objects may linger.
STRAYS = 3

def assert_survivors(kept)
  found = survivors
  assert_equal kept, found.fetch(%w[kept Kept], 0), "the kept objects" if kept.positive?
  assert_near kept, found.values.sum, STRAYS, "all survivors, #{found},"
end

Allocs.rubies.each do |name, ruby|
  # The slots of the first objects are reused many times over, between lazy sweeps.
  KTAP.test "of 50,000 objects, the 5,000 that are kept are live, on #{name}" do
    record_allocs(ruby.call, EXACT, "leak 50000", "collect")

    report = rprofctl!("dump", "-e", "alloc").out
    { "kept" => "5,000", "junk" => "45,000" }.each do |site, count|
      line = Allocs::SITES.key(site)
      assert_match(/ #{count} .* #{site.capitalize} .*allocs.rb:#{line}:/, report)
    end
    assert_survivors 5000
  end
end

# Ruby 2.6 has no compaction, 2.7 leaves another kind of trace, and 3.4 does it as 4.0 does.
Allocs.rubies(all: true).each do |name, ruby|
  next unless Allocs::ALL ? !name.end_with?("2.6") : name.match?(/stripped (2\.7|3\.1|4\.0)/)

  KTAP.test "objects are followed through compactions on #{name}" do
    addresses = nil
    requests = ["leak 3000", "compact", "leak 2000", "drop 100", "compact", "churn 1000", "collect"]
    record_allocs(ruby.call, EXACT, *requests) do |child|
      child.puts "addresses"
      addresses = child.gets.split.map(&:hex)
    end

    assert_survivors 400
    assert !rprofctl!("dump", "-e", "move", "-f", "jsonl").out.empty?, "nothing moved"
    live = rprofctl!("dump", "--live", "-f", "jsonl").out.lines.grep(/"class":"Kept"/)
    assert_equal addresses.sort, live.map { _1[/"address":"(\w+)"/, 1].hex }.sort
  end
end

KTAP.test "a death has the address, id and weight of its object" do
  record_allocs(Ruby.debian, "-e alloc -e free -c 100", "churn 20000", "collect")

  born, died = %w[alloc free].map do |event|
    records("-e", event).map { [_1["weight"], *_1["fields"].values_at("address", "id")] }
  end
  assert_equal [], died - born
  assert_equal died, died.uniq
  assert_near born.size, died.size, STRAYS, "the deaths"
end

Allocs.extra_test "sampled survivors estimate a leak, during the session" do
  record_allocs(Ruby.stripped("3.4"), "-e alloc -e free -c 64", "leak 200000", "collect") do
    found = survivors
    assert_near 20_000, found.delete(%w[kept Kept]), 5000, "the kept objects"
    assert_near 0, found.values.sum, 64 * STRAYS, "the others"
  end
end

KTAP.test "a child's deaths are not its parent's, and its own objects are tracked" do
  record_allocs(Ruby.debian, EXACT, "leak 2000", "child 500", "collect")

  assert_survivors 200 + 50
end

KTAP.test "a daemon takes over its parent's objects" do
  record_allocs(Ruby.debian, EXACT, "leak 2000", "daemon", "drop 50", "leak 100", "collect")

  assert_survivors 200 - 50 + 10
end

{ "exit" => 100, "exec" => 0 }.each do |ending, kept|
  KTAP.test "after a command's #{ending}, #{kept} of its 100 survivors are live" do
    need_module
    child = launch(Paths::RPROFCTL, "record", *EXACT.split, "--",
                   *Ruby.debian.command(workload("allocs")))
    assert_equal "ready", child.gets
    wait_until("the attach") { attached.any? }
    ["leak 1000", "collect"].each { ask(child, _1) }
    child.puts "restart" if ending == "exec"

    assert_near(*coverage(child.finish.err), 1, "the VM's count")
    assert_survivors kept
  end
end

KTAP.test "wrong uses of -c and free are refused" do
  { %w[-c 10] => /add -e alloc/, %w[-e free] => /add -e alloc/, %w[-e alloc -c 0] => /from 1 to/,
    %w[-e alloc -e free --if true] => /after -e alloc/,
    %w[-e alloc --as move -e free] => /another name/,
    %w[-e alloc --capture id=1] => /another name/ }.each do |options, advice|
    assert_refused rprofctl("record", *options, "-p", Process.pid), 2, advice
  end
end
