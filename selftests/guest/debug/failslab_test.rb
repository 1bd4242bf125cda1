#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The kernel's fault injection fails what the module allocates, and what is allocated for it.
# kernels: debug
# cost: 20
# make: impostors

require_relative "../../lib/harness"

TOUR = "#{Paths::BUILD}/guest/impostor/tour".freeze

# Has the kernel's own allocators fail, whenever the code in `range` is on the stack.
def inject(range, **settings)
  %w[failslab fail_page_alloc].each do |kind|
    dir = "/sys/kernel/debug/#{kind}"
    defer { File.write("#{dir}/probability", 0) }
    File.write("#{dir}/min-order", 0) if kind == "fail_page_alloc"
    { "require-start": "0x#{range.begin.to_s(16)}", "require-end": "0x#{range.end.to_s(16)}",
      "ignore-gfp-wait": 0, verbose: 0, **settings }.each { File.write("#{dir}/#{_1}", _2) }
  end
end

def module_text
  start = File.read("/sys/module/rprof/sections/.text").hex
  start...(start + `size -A #{Paths::MODULE}`[/^\.text +(\d+)/, 1].to_i)
end

KTAP.test "rprofctl says that memory is short" do
  target = start_workload("calls")
  inject module_text, times: -1, probability: 100
  assert_refused rprofctl("record", "-p", target.pid), 1, /the kernel has no memory.*try again/
  make_calls target, "getppid", 1
end

KTAP.test "the kernel's own allocations for the module fail" do
  need_module
  # A session's buffers take a thousand pages, so most rounds would end in those.
  refusals = [3, 7, 13, 29, 61].sum do |interval|
    inject module_text, times: 12, interval:, probability: 100
    execute!(TOUR).out.scan("refused").size
  end
  assert refusals.positive?
end
