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

[Ruby.debian, *%w[2.7 3.3 3.4 4.0].map { |series| Ruby.conda(series) }].each do |ruby|
  KTAP.test "loading, forking and exiting leave no unknown frame on #{ruby}" do
    need_module
    rprofctl!("record", "-F", Workloads::EVEN_RATE, "--", *ruby.command(workload("lifetime")))
    stacks = attached_stacks
    assert stacks.grep(/Kernel#load \d+$/).any?, "no sample while a file was compiled"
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
