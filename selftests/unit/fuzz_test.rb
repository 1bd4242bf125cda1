#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The quick part of `make fuzz`: each fuzzer's seeds, and some mutants of them. RPROF_SEED picks
# other mutants.
# make: replay
# cost: 10

require_relative "../fuzz/seeds"
require_relative "../lib/heaps"
require_relative "../lib/processes"

ROUNDS = { "expression" => 5000, "capture" => 1000, "dump" => 1000, "machine" => 1500,
           "heap" => 800, "layout" => 300, "unwind" => 20_000, "walker" => 400 }.freeze

ROUNDS.each do |name, rounds|
  KTAP.test "the #{name} fuzzer finds nothing in #{rounds} mutants", timeout: 600 do
    need_ptrace if name == "dump"
    seeds = Seeds.write(name, ".")
    result = execute("#{Paths::BUILD}/fuzz/replay", *Seeds.arguments(name), rounds,
                     ENV.fetch("RPROF_SEED", 1), *seeds)
    input = File.exist?("crash") ? File.binread("crash") : ""
    assert result.status.zero?, "#{result}the input, in base64: #{[input].pack('m0')}"

    files, mutants = result.out.scan(/\d+/).map(&:to_i)
    note "#{files} of #{seeds.size} seeds and #{mutants} mutants got past the first checks"
    assert files > seeds.size * 2 / 3, "the seeds have gone stale"
    assert mutants > rounds / 20, "too few mutants got far"
  end
end
