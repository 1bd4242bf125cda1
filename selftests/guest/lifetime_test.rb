#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# From a VM's start to its teardown, no frame is unknown for a reason that is rprof's own.
# kernels: 6.1
# cost: 60

require_relative "../lib/harness"

# One tick may meet a page that another thread is copying on write.
MAX_UNKNOWN = 2
LIBC = File.read("/proc/self/maps")[%r{/.*/libc\.so.*}]

def attached_stacks
  rprofctl!("dump", "-f", "folded").out.lines.grep_v(/\(unknown: attaching\)/)
end

def samples_in(stacks) = stacks.sum { |line| Integer(line[/\d+$/]) }

# Compiling big.rb is nearly all that its load does, and gives no line.
def assert_compiling(ruby)
  places = records_with("Kernel#load").map { _1["frames"].first.values_at("label", "path", "line") }
  in_load = places.count { _1.first == "Kernel#load" }
  in_file = places.count(["<top (required)>", File.expand_path("big.rb"), 0])
  assert ruby.before?("3.2") ? in_load.positive? : in_file > in_load, places.tally.to_s
end

def times_in(label) = records_with(%("label":"#{label}")).map { _1["time_ns"] }

# What cannot be known comes after what is known to be the start, and the script after both.
def assert_start
  start, attaching, script =
    ["(starting Ruby)", "(unknown: attaching)", "<main>"].map { times_in(_1) }
  assert start.any?, "no sample of Ruby's start"
  assert start.max < script.min, "the start goes on in the script"
  assert attaching.all? { _1 > start.min }, "the first samples are unknown"
  note "#{start.size} samples of the start, and #{attaching.size} unknown"
end

[Ruby.debian, *%w[2.7 3.3 3.4 4.0].map { |series| Ruby.conda(series) }].each do |ruby|
  KTAP.test "loading, forking and exiting leave no unknown frame on #{ruby}" do
    need_module
    rprofctl!("record", "-F", Workloads::EVEN_RATE, "--", *ruby.command(workload("lifetime")))
    stacks = attached_stacks
    assert_compiling ruby
    assert_start
    unknown = stacks.grep(/\(unknown/)
    assert samples_in(unknown) <= MAX_UNKNOWN, unknown.join
  end
end

# A tick seldom falls between two steps of a teardown, but free() is called at each.
Ruby.all.each do |ruby|
  KTAP.test "a finalizer has its frames, and a stack that was freed has none, on #{ruby}" do
    need_module
    # On one CPU, no probe can meet a page that is being copied on write.
    command = ["taskset", "-c", 0, *ruby.command(workload("exits"))]
    rprofctl!("record", "-e", "uprobe:#{LIBC}:free", "--", *command)
    stacks = attached_stacks
    finalizing = stacks.grep(/finalizer;String#clear \d+$/)
    assert_equal 3, samples_in(finalizing), finalizing.join
    assert_equal [], stacks.grep(/\(unknown/)
  end
end
