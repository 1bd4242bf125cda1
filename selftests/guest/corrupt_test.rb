#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the tests of guest/impostor/corrupt.c. A guest is given swap space for them.
# kernels: 6.12
# make: impostors
# cost: 20

require "etc"
require_relative "../lib/paths"

ram_disk = "#{Paths::CACHE}/kernel/#{Etc.uname[:release]}/brd.ko"
if File.directory?("/dev/job")
  # The debug kernel has it built in.
  unless File.exist?("/dev/ram0")
    system "busybox", "insmod", ram_disk, "rd_nr=1", "rd_size=65536", exception: true
  end
  system "busybox", "mkswap", "/dev/ram0", out: File::NULL, exception: true
  system "busybox", "swapon", "/dev/ram0", exception: true
end
exec "#{Paths::BUILD}/guest/impostor/corrupt", *ARGV
