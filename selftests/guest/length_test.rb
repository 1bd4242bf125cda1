#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A diff finds no change in a program that did the same, whatever else each session had to arm.
# cost: 8
# kernels: 6.1

require_relative "../lib/targets"

PROBES = %w[-e raise -e alloc -e free -e uprobe:rb_yield -e kprobe:do_sys_poll].freeze
RECORDING = 15

# The capture without the records that state when its events were recorded.
def without_times(path)
  bytes = File.binread(path)
  kept = bytes.slice!(0, 16)
  until bytes.empty?
    digits = bytes[/\A.([\x80-\xFF]*.)/mn, 1].bytes
    record = bytes.slice!(0, 1 + digits.size + digits.reverse.reduce(0) { (_1 * 128) + (_2 % 128) })
    kept << record unless record.ord == RECORDING
  end
  "old-#{path}".tap { File.binwrite(_1, kept) }
end

KTAP.test "a thread that sleeps through two captures is the same, with and without probes" do
  need_module
  child = launch_workload(Ruby.debian, "keeper", "--password", "s3cr3t")
  { "plain.data" => [], "probed.data" => PROBES }.each do |path, probes|
    rprofctl! "record", "-e", "wall", *probes, "-p", child.pid, "-d", 1, "-o", path
    assert !File.binread(path).include?("s3cr3t"), "the capture has the password"
  end

  paths = %w[plain.data probed.data]
  [paths, paths.map { without_times(_1) }].each do |pair|
    report = rprofctl!("diff", *pair, "-e", "wall").out
    assert_match(/\Awall: .*, [-+]0\.0%/, report)
    assert_equal 2, report.scan(/, 1\.0\d s long/).size, report
  end
end
