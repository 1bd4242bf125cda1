#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What rprofctl does for every command, whatever surroundings it is started in.
# cost: 1
# make: tools

require_relative "../lib/rprofctl"
require_relative "../report/capture"

KTAP.test "once its file is replaced, it runs the rprof-report there, and not the directory's" do
  FileUtils.mkdir("bin")
  FileUtils.cp([Paths::RPROFCTL, Paths::INSPECT, Paths::REPORT], "bin")
  FileUtils.cp("/bin/false", "rprof-report")
  capture = Capture.new.sample(%w[a]).save
  result = File.open("bin/rprofctl") do |old|
    File.unlink("bin/rprofctl")
    execute("/proc/self/fd/9", "dump", capture, "-f", "folded", 9 => old)
  end
  assert_equal ["a 1\n", "", 0], result.to_a
end

KTAP.test "output that could not be written is a failure, however early it was flushed" do
  [[], %w[-o capture]].each do |options|
    assert_refused rprofctl("record", "--explain", *options, out: "/dev/full"), 1, /the output/
  end
end
