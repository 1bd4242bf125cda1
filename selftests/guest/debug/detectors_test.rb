#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Each detector of the debug kernel finds a bug that is put there, and that fails the guest.
# cost: 60
# make: faults-debug

require_relative "../../lib/paths"
require_relative "../../lib/processes"

REPORTS = {
  "RCU's checks" => "suspicious RCU usage",
  "the atomic-sleep check" => "sleeping function called from invalid context",
  "lockdep" => "possible circular locking dependency",
  "UBSAN" => "UBSAN: shift-out-of-bounds",
  "KASAN" => "KASAN: slab-out-of-bounds",
  "KASAN for vmalloc" => "KASAN: vmalloc-out-of-bounds",
  "kmemleak" => "kmemleak: unreferenced object"
}.freeze

KTAP.test "each detector's report fails the guest", timeout: 900 do
  result = execute("#{Paths::ROOT}/selftests/tools/qemu/guest", "-k", "debug", "-n",
                   "insmod", "#{Paths::BUILD}/debug/faults/faults.ko", "bugs=1")
  assert_equal 97, result.status, result
  reasons = result.err.partition("logged a warning or an oops").last
  REPORTS.each { |detector, report| assert_includes reasons, report, detector }
end
