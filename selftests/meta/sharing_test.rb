#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs bench/overhead/sharing.rb in a guest whose loads and stores are traced.
# make: tracer kselftest-6.12
# cost: 25

require "tmpdir"
require_relative "../lib/paths"

Dir.mktmpdir("rprof-trace") do |dir|
  system("#{Paths::ROOT}/selftests/tools/qemu/guest", "-k", "6.12", "-w", dir,
         "-p", "#{Paths::BUILD}/tracer.so,dir=#{dir.gsub(',', ',,')}", "env", "TRACE=#{dir}",
         "/usr/bin/ruby", "--disable-gems",
         "#{Paths::ROOT}/selftests/bench/overhead/sharing.rb", *ARGV)
end
exit Process.last_status.exitstatus || 1
