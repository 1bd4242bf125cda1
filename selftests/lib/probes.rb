# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Asks the kernel, and not rprof, which probes are armed.

require_relative "paths"
require_relative "processes"

# Mixed into every test.
module Probes
  # One event of each kind, all of which workloads/calls.rb can fire.
  EVERY_KIND = ["-e", "cpu", "-e", "uprobe:rb_yield", "-e", Processor.kprobe("getppid")].freeze

  # Which of :cpu, :kprobe and, in the process `pid`, :uprobe.
  # The kernel lists a system call under whichever of its aliases comes first.
  def armed(pid)
    { cpu: File.read("/proc/timer_list").include?("[rprof]"),
      kprobe: File.read("/sys/kernel/debug/kprobes/list").include?("_sys_getppid"),
      uprobe: patched?(pid) }.select { |_, on| on }.keys
  end

  # How many more watchpoints perf_event_open() can put on a thread.
  def free_registers(tid)
    events = (1..4).filter_map do |page|
      attr = [5, 72, 1 << 5, 2, 4096 * page, 1].pack("LLx32Qx4LQQ")
      open = Processor::CALLS[:perf_event_open]
      IO.new(syscall(open, [attr].pack("P").unpack1("Q"), tid, -1, -1, 0))
    rescue Errno::ENOSPC
      nil
    end
    events.each(&:close).size
  end

  private

  # A uprobe is a breakpoint in the process's own copy of a page of code.
  def patched?(pid)
    text = assert_match(%r{^(\h+)-(\h+) r-xp (\h+) [^/]*(/.*/libruby.*)$},
                        File.read("/proc/#{pid}/maps"))
    from, to, offset = text.captures.first(3).map(&:hex)
    File.binread("/proc/#{pid}/mem", to - from, from) != File.binread(text[4], to - from, offset)
  end
end

KTAP::Context.include(Probes)
