#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Stacks stay right whatever the VM is doing: threads, C without the GVL, GC, deep calls and YJIT.
# kernels: 6.12
# addresses: fixed
# cost: 120

require_relative "../lib/targets"

# The most frames that a record keeps.
MAX_FRAMES = 16_384
GC_FRAME = "(garbage collection)"

# Mixed into every test.
module Threads
  # Samples of without_gvl.rb: those of the main thread, and those of the one that compresses.
  def sample_both_threads(ruby, *args)
    child = launch_workload(ruby, "without_gvl", *args)
    samples = []
    # One thread can keep the GVL from the other for a whole session.
    wait_until("20 samples of each thread") do
      samples += sample(child, 400)
      main, others = samples.partition { |sample| sample["tid"] == child.pid }
      # Ruby's timer thread has no frames.
      others.select! { |sample| sample["frames"].any? }
      [main, others] if main.size >= 20 && others.size >= 20
    end
  end

  def assert_none(samples, what, &)
    wrong = samples.select(&)
    assert wrong.empty?, "#{wrong.size} of #{samples.size} samples #{what}:\n#{wrong.first}"
  end

  # The stacks inside the probe of a recursion, from its caller outwards.
  def recursion(depth, env = {})
    need_module
    rprofctl!("record", "-F", 3, "--", *Ruby.conda("3.4").command(workload("recursion"), depth),
              env: probe_env(spin: 1.4).merge(env))
    records_with('"Probe.here"')
  end
end

KTAP::Context.include(Threads)

Ruby.versions(%w[3.1], %w[2.7 3.4]).each do |version|
  KTAP.test("samples have their thread's name of the moment on #{version}") do
    need_module
    child = launch_workload(Ruby.stripped(version), "named_threads")
    samples = profile("-p", child.pid, only: "Probe.here") { release(child) }
    names = samples.map { |sample| [labels(sample).grep(/name/).first, sample["thread"]] }.uniq
    assert_equal [["Object#first_name", "a worker whose name is long, 第一"],
                  ["Object#second_name", "a worker whose name is long, 第二"],
                  ["Object#unnamed", "just-a-comm"]], names
  end
end

# 2.7 keeps one global pointer to the running thread, where later Rubies have one for each.
Ruby.versions(%w[2.7 4.0], %w[2.6 3.1]).each do |version|
  KTAP.test("a thread in C without the GVL has its own stack on #{version}") do
    need_module
    main, others = sample_both_threads(Ruby.stripped(version))
    assert_none(main, "are not the main thread's") { labels(_1).last != "<main>" }
    assert_none(others, "are not the compressor's") { labels(_1).last != "block in <main>" }
    inside = others.count { labels(_1).first == "Zlib::Deflate.deflate" }
    assert inside > others.size / 2, "only #{inside} of #{others.size} samples are in deflate"
  end
end

Ruby.versions(%w[2.7 3.4]).each do |version|
  KTAP.test("GC is a frame of its own, on the collecting thread only, on #{version}") do
    need_module
    main, others = sample_both_threads(Ruby.stripped(version), "gc")
    collecting = main.select { labels(_1).include?(GC_FRAME) }
    assert collecting.size > main.size / 2, "only #{collecting.size} of #{main.size} are in GC"
    assert_none(collecting, "lack the stack that started GC") do |sample|
      kinds(sample).first != "gc" || !labels(sample).include?("Object#collect")
    end
    assert_none(others, "of the other thread show GC") { kinds(_1).include?("gc") }
  end
end

Ruby.versions(%w[3.4], %w[2.7 3.1 4.0]).each do |version|
  KTAP.test("samples during compaction have no wrong frame on #{version}") do
    need_module
    samples = sample(launch_workload(Ruby.stripped(version), "compacting"), 300, rate: 100)
    moved = 19.downto(0).map { |n| ["Moved#{n}#run_#{n}", "moved_#{n}.rb", n + 1] }
    samples.select! { _1["frames"].any? }
    assert_none(samples, "have a wrong frame, or too few") do |sample|
      frames = sample["frames"][-21..-2] || []
      frames.size != moved.size || frames.zip(moved).any? do |frame, right|
        frame["kind"] != "unknown" && frame.values_at("label", "path", "line") != right
      end
    end
    whole = samples.count { !kinds(_1).include?("unknown") }
    note "#{whole} of #{samples.size} samples have no unknown frame"
    assert whole > samples.size / 2, "most samples have an unknown frame"
    assert samples.any? { kinds(_1).first == "gc" }, "no sample fell in a compaction"
  end
end

KTAP.test("a stack of 10,000 frames is exact") do
  samples = recursion(10_000)
  truth("recursion", Ruby.conda("3.4")).verify(samples)
end

KTAP.test("beyond the limit both ends of a stack are kept, and the gap is marked") do
  samples = recursion(MAX_FRAMES + 1000, "RUBY_THREAD_VM_STACK_SIZE" => (4 << 20).to_s)
  right = truth("recursion", Ruby.conda("3.4")).entries[0]["frames"].map { _1["label"] }
  assert samples.any?, "no sample in the probe"
  samples.each do |sample|
    stack = labels(sample).drop_while { _1 != "Probe.here" }.drop(1)
    assert_equal 1, stack.count("(unknown: frames omitted)"), "gaps"
    inner = stack.take_while { _1 != "(unknown: frames omitted)" }
    outer = stack.drop(inner.size + 1)
    assert (sample["frames"].size - MAX_FRAMES).abs <= 1, "#{sample['frames'].size} frames"
    assert [inner.size, outer.size].min >= 1000, "the ends have #{inner.size} and #{outer.size}"
    assert inner == right.first(inner.size), "the inner end is wrong"
    assert outer == right.last(outer.size), "the outer end is wrong"
  end
end

Ruby.versions(%w[3.4], %w[3.3 4.0]).each do |version|
  KTAP.test("under YJIT a frame has its method, and no line from other code, on #{version}") do
    need_module
    env = { "RUBYOPT" => "--yjit --yjit-call-threshold=1" }
    samples = sample(launch_workload(Ruby.stripped(version), "jit_calls", env:), 1000, rate: 1000)
    callers = { "outer" => /block/, "left" => /#outer/, "right" => /#outer/, "leaf" => /#left/,
                "twig" => /#right/ }
    calls = samples.flat_map { |sample| sample["frames"].each_cons(2).to_a }
                   .group_by { |frame, _| frame["label"].delete_prefix("Object#") }
    callers.each.with_index(1) do |(name, caller), number|
      lines = (number * 100)..((number * 100) + 6)
      assert calls.key?(name), "#{name} was never sampled"
      assert_none(calls[name], "of #{name} are wrong") do |frame, outer|
        frame["path"] != "#{name}.rb" || !(frame["line"].zero? || lines.cover?(frame["line"])) ||
          !outer["label"].match?(caller)
      end
    end
    assert_none(samples, "have an unknown frame") { kinds(_1).include?("unknown") }
  end
end
