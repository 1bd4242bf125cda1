#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Storms of sessions, forks and every event do no harm on CPUs that really run at the same time.
#
# Some releases of QEMU crash a kernel that patches its own code on such CPUs. So a guest that dies
# with no trace of the module is run again without it, on the kernel's own probes. If that dies too,
# the kernel is skipped, since nothing was learnt. RPROF_SECONDS is each storm's length (60).
# make: build module-newest-rt
# cost: 600

require_relative "../../lib/paths"
require_relative "../../lib/processes"

SECONDS = Integer(ENV.fetch("RPROF_SECONDS", "60"))
DIED = [97, 98].freeze
CONTROLS = 3

def storm(series, *options, part)
  execute("#{Paths::ROOT}/selftests/tools/qemu/guest", "-p", "-c", 4, "-k", series,
          "-t", 300 + (2 * SECONDS), *options, "#{__dir__}/races.rb", part,
          env: { "RPROF_SECONDS" => SECONDS.to_s })
end

[*ENV.fetch("RPROF_KERNELS", "6.1 6.12 5.10 newest").split, "newest-rt"].each do |series|
  KTAP.test "no race on Linux #{series}", timeout: (1 + CONTROLS) * (400 + (2 * SECONDS)) do
    result = storm(series, "sessions")
    note result.out.lines.grep(/\A# /).join.gsub(/^# /, "")
    if DIED.include?(result.status) && !result.err.include?("[rprof]") &&
       CONTROLS.times.any? { DIED.include?(storm(series, "-n", "own probes").status) }
      skip "this guest dies without the module too: #{result.err.lines.last(2).join(' ').strip}"
    end
    assert result.status.zero?, "#{result.out}#{result}"
  end
end
