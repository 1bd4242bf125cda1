# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What tests and workloads need to know of the processor that they run on.
module Processor
  ALL = {
    "x86_64" => {
      sys: "__x64_sys_", kernel_entry: "do_syscall_64", watchpoints: true, breakpoint: "cc",
      calls: { read: 0, ppoll: 271, sched_yield: 24, madvise: 28, nanosleep: 35,
               rt_sigtimedwait: 128, personality: 135, prctl: 157, epoll_ctl: 233,
               migrate_pages: 256, epoll_pwait: 281, epoll_create1: 291, perf_event_open: 298,
               getrandom: 318, poll: 7, epoll_wait: 232 }
    },
    "aarch64" => {
      sys: "__arm64_sys_", kernel_entry: "el0_svc", watchpoints: false,
      breakpoint: "a00020d4",
      calls: { read: 63, ppoll: 73, sched_yield: 124, madvise: 233, nanosleep: 101,
               rt_sigtimedwait: 137, personality: 92, prctl: 167, epoll_ctl: 21,
               migrate_pages: 238, epoll_pwait: 22, epoll_create1: 20, perf_event_open: 241,
               getrandom: 278 }
    }
  }.freeze

  NAME = RUBY_PLATFORM[/\w+/]
  LIBRARIES = "/usr/lib/#{NAME}-linux-gnu"
  KERNEL_ENTRY = ALL.fetch(NAME)[:kernel_entry]
  # Whether rprof uses any.
  WATCHPOINTS = ALL.fetch(NAME)[:watchpoints]
  BREAKPOINT = [ALL.fetch(NAME)[:breakpoint]].pack("H*").freeze
  CALLS = ALL.fetch(NAME)[:calls].freeze

  # The event for a system call, by its name.
  def self.kprobe(call)
    "kprobe:#{ALL.fetch(NAME)[:sys]}#{call}"
  end
end
