#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --native names the C function and the kernel frames under a Ruby stack.
# kernels: 6.1
# cost: 80

require_relative "../lib/targets"

# Kernel frames, then at most one native frame, then Ruby's.
ORDER = /\A(kernel )*(native )?((gc|ruby|cfunc|unknown) )*\z/
READER = <<~RUBY
  def fill(zero, buffer) = loop { zero.sysread(1 << 22, buffer) }
  $stdout.sync = true
  puts "ready"
  fill(File.open("/dev/zero"), +"")
RUBY

# Mixed into every test.
module Native
  def assert_ordered(samples)
    samples.each { |sample| assert_match(ORDER, kinds(sample).map { "#{_1} " }.join, "order") }
  end

  def assert_most(samples, what, &)
    count = samples.count(&)
    assert count > samples.size / 2, "only #{count} of #{samples.size} #{what}:\n#{samples.last}"
  end

  def native_frame(sample) = sample["frames"].find { |frame| frame["kind"] == "native" } || {}
end

KTAP::Context.include(Native)

KTAP.test("time in a C extension has the library that it is spent in") do
  need_module
  samples = sample(launch_workload(Ruby.debian, "without_gvl"), 300, "--native")
  assert_ordered samples
  compressing = samples.select { labels(_1).include?("Zlib::Deflate.deflate") }
  assert_most(compressing, "are in libz") { native_frame(_1)["path"]&.match?(%r{/libz\.so}) }
end

KTAP.test("a function that is not exported is named from the symbol table") do
  need_module
  samples = sample(launch_workload(Ruby.conda("3.4"), "without_gvl"), 300, "--native")
  spinning = samples.select { labels(_1).include?("Object#spin") }
  assert spinning.any? { native_frame(_1)["label"] == "vm_exec_core" }, "never in vm_exec_core"
end

KTAP.test("time in a system call has the kernel's frames, innermost first") do
  need_module
  child = launch(*Ruby.debian.command("-e", READER)).tap(&:gets)
  samples = sample(child, 200, "--native")
  assert_ordered samples
  path = %w[read_zero vfs_read do_syscall_64 IO#sysread Object#fill]
  assert_most(samples, "go through #{path}") { (labels(_1) & path) == path }
  assert_most(samples, "enter the kernel from libc's read") do |sample|
    native_frame(sample).values_at("label", "path").join(" ").match?(%r{read\S* .*/libc\.so})
  end
end

KTAP.test("without --native there are no native or kernel frames") do
  need_module
  child = launch(*Ruby.debian.command("-e", READER)).tap(&:gets)
  assert_equal %w[cfunc ruby], sample(child, 100).flat_map { kinds(_1) }.uniq.sort
end
