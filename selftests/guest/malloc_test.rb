#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The bytes that malloc records are those that a C extension asked for, and the live ones are those
# that it leaked, under each allocator.
# cost: 20
# kernels: 6.12
# make: blocks

require_relative "../lib/allocs"

EXTENSION = "#{Paths::BUILD}/blocks.so".freeze
JEMALLOC = "#{Processor::LIBRARIES}/libjemalloc.so.2".freeze
ALLOCATORS = { "glibc" => -> { [Ruby.debian, {}] },
               "jemalloc" => -> { [Ruby.debian, { "LD_PRELOAD" => JEMALLOC }] },
               "musl" => -> { [Ruby.musl("3.1", "shared"), {}] } }.freeze
WAYS = %w[malloc calloc realloc growth memalign aligned_alloc posix_memalign].freeze
# Above the period, so each such block is recorded, and what Ruby itself takes is not.
LARGE = 1 << 20

# Mixed into every test.
module Blocks
  def start_blocks(ruby = Ruby.debian, env = {})
    need_module
    launch(*ruby.command(workload("blocks"), EXTENSION), env:).tap(&:gets)
  end

  # The bytes by the innermost of the workload's ways.
  def bytes_by_way(*options)
    stacks = rprofctl!("dump", "-e", "malloc", *options, "-f", "folded").out
    stacks.each_line.with_object(Hash.new(0)) do |line, sums|
      sums[line.scan(/Object#by_(\w+)/).flatten.last] += line[/\d+$/].to_i
    end
  end
end

KTAP::Context.include(Blocks)

ALLOCATORS.each do |name, allocator|
  KTAP.test "each call counts once, and the leaked blocks are live, under #{name}" do
    child = start_blocks(*allocator.call)
    start_session("-e", "malloc,free", "-c", "64K", "-p", child.pid)
    asked = WAYS.to_h { [_1, ask(child, "#{_1} 10 #{LARGE} 5")] }
    asked["posix_memalign"] += ask(child, "posix_memalign 10 #{LARGE + 64}")
    rprofctl!("stop")

    found, live = [[], ["--live"]].map { bytes_by_way(*_1) }
    WAYS.each do |way|
      assert_near asked[way], found[way], LARGE / 16, "the bytes of #{way}"
      assert_near way == "growth" ? 1.5 * LARGE : 2 * LARGE, live[way], LARGE / 16, "#{way}'s leak"
    end
  end
end

KTAP.test "100 MB in small blocks is counted within 10%, with its native stack" do
  child = start_blocks
  start_session("-e", "malloc", "--native", "-p", child.pid)
  asked = %w[malloc strings].to_h { [_1, ask(child, "#{_1} 2500 20000")] }
  rprofctl!("stop")
  summary = rprofctl!("dump").out

  found = bytes_by_way
  asked.each { |way, bytes| assert_near bytes, found[way], bytes / 10, "the bytes of #{way}" }
  assert_match(/^malloc: [\d,]+ samples, \d+\.\d MiB in all/, summary)
  assert_match(/^  not from mmap: .*see heap summary -p$/, summary)
  line = line_of(workload("blocks"), '"x" * size')
  assert_match(/%\s+4\d\.\d MiB  .*blocks.rb:#{line}:/, summary)
  assert_match(/by_malloc.*;blocks_churn.*;\w*malloc[^;]* \d+$/,
               rprofctl!("dump", "-f", "folded").out)
end

KTAP.test "beside alloc, what a child and threads leak is live, and deaths keep their units" do
  child = start_blocks
  start_session("-e", "alloc", "-e", "malloc", "-e", "free", "-p", child.pid)
  ["malloc 4 #{LARGE} 2", "child 9 #{LARGE} 3", "threads 4 #{LARGE} 4", "collecting"].each do |line|
    ask(child, line)
  end
  rprofctl!("stop")
  summary = rprofctl!("dump").out

  live = bytes_by_way("--live")
  { "malloc" => 2, "calloc" => 3, "realloc" => 4 }.each do |way, blocks|
    assert_near blocks * LARGE, live[way], LARGE / 16, "#{way}'s leak"
  end
  assert_match(/^free:malloc: \d+ samples, 2\d\.\d MiB in all/, summary)
end

KTAP.test "throttled, it loses no bytes; over --max-overhead, it is removed" do
  child = start_blocks
  id = start_session("-e", "malloc", "-c", 4096, "-p", child.pid, throttle: true)
  asked = 0
  wait_until("the throttle") do
    asked += ask(child, "persisting 3 5000")
    rprofctl!("status").out.include?("stand for more bytes")
  end
  rprofctl!("stop", id)
  summary = rprofctl!("dump").out
  assert_near asked, bytes_by_way["malloc"], asked / 10, "the bytes"
  assert summary[/^malloc: ([\d,]+) samples/, 1].delete(",").to_i < asked / 5000, summary

  start_session("-e", "malloc", "--max-overhead", 1, "-p", child.pid)
  wait_until("the removal") do
    ask(child, "persisting 1 16")
    rprofctl!("status").out.include?("removed, as its traps alone")
  end
end
