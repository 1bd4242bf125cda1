#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A kernel that the module does not fit fails the build, with a line that says why.
#
# Each test changes a copy of the newest kernel's headers, as a later release might.
# make: kernel-newest kernel-6.12
# cost: 15

require "fileutils"
require_relative "../lib/paths"
require_relative "../lib/processes"

CLEAN = ENV.keys.grep(/\A(MAKE|MFLAGS)/).to_h { [_1, nil] }.freeze

# Links to the headers and to the kernel's build tools. Returns what KDIR is to be.
def copy_headers(series)
  root = File.realpath("#{Paths::CACHE}/kernels/#{series}/root")
  FileUtils.mkdir("usr")
  execute! "cp", "-as", "#{root}/usr/src", "usr"
  File.symlink("#{root}/usr/lib", "usr/lib")
  File.expand_path(Dir["usr/src/linux-headers-*-amd64"].first).tap do |dir|
    rewrite("#{dir}/Makefile") { _1.gsub(root, Dir.pwd) }
  end
end

def rewrite(pattern)
  path = Dir[pattern].first
  before = File.read(path)
  after = yield before
  assert after != before, "nothing to change in #{path}"
  File.unlink(path)
  File.write(path, after)
end

def header(name, &) = rewrite("usr/src/*-common/include/#{name}.h", &)

def build(kdir, object)
  execute! "cp", "-r", *%w[Kbuild include module].map { "#{Paths::ROOT}/#{_1}" }, "."
  execute("make", "-s", "-C", kdir, "M=#{Dir.pwd}", "module/#{object}.o", env: CLEAN)
end

def assert_refuses(kdir, object, pattern)
  result = build(kdir, object)
  assert !result.status.zero?, "it was built"
  assert_match pattern, result.err
end

def real_time_headers(series)
  copy_headers(series).tap do |kdir|
    rewrite("#{kdir}/include/config/auto.conf") { "#{_1}CONFIG_PREEMPT_RT=y\n" }
  end
end

KTAP.test "a tracepoint with other arguments is a compile error" do
  kdir = copy_headers("newest")
  header("trace/events/sched") { _1.sub(/(TRACE_EVENT\(sched_switch,\s+TP_PROTO\()bool/, '\1long') }
  assert_refuses kdir, "source/wall", /error: .*tracepoint sched_switch has other arguments/
end

KTAP.test "an interface that is gone is named" do
  kdir = copy_headers("newest")
  header("linux/uprobes") { _1.gsub("uprobe_unregister_nosync", "uprobe_detach") }
  assert_refuses kdir, "main", /^rprof: error: this kernel lacks uprobe_unregister_nosync/
end

KTAP.test "an option that is off is named" do
  kdir = copy_headers("newest")
  rewrite("#{kdir}/include/config/auto.conf") { _1.sub("CONFIG_UPROBES=y\n", "") }
  assert_refuses kdir, "main", /^rprof: error: .* without CONFIG_UPROBES$/
end

KTAP.test "PREEMPT_RT is refused where tracepoints cannot be preempted" do
  assert_refuses real_time_headers("6.12"), "main", /^rprof: error: this PREEMPT_RT .* would sleep/
end

KTAP.test "PREEMPT_RT is accepted where they can" do
  result = build(real_time_headers("newest"), "main")
  assert result.status.zero?, result.to_s
end

KTAP.test "DKMS is told to skip no kernel of this processor" do
  settings = File.read("#{Paths::ROOT}/dist/dkms.conf")
  assert_equal %w[BUILD_EXCLUSIVE_ARCH], settings.scan(/^BUILD_EXCLUSIVE_\w+/)
end
