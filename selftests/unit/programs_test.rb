#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprofctl is small, and survives whatever becomes of rprof-inspect.
# cost: 3
# make: saboteur

require_relative "../lib/rprofctl"
require_relative "../lib/rubies"

SABOTAGE = { "LD_PRELOAD" => "#{Paths::BUILD}/saboteur.so" }.freeze

def sleeper(env: {})
  launch(*Ruby.debian.command("-e", "puts; $stdout.flush; sleep"), env:).tap(&:gets).pid
end

KTAP.test "rprofctl has at most 120 KiB of code, and no library that parses" do
  headers = execute!("readelf", "-dlW", Paths::RPROFCTL).out
  assert_equal [], headers.scan(/NEEDED.*\[(\w+)/).flatten - %w[libc libm libmnl]
  code = assert_match(/LOAD(?: +0x\h+){3} +(0x\h+) .* R E /, headers)[1].hex
  assert code <= 120 << 10, "it has #{code} bytes"
end

KTAP.test "an inspector that crashes, or wants too much memory, is named with its process" do
  FileUtils.cp(Ruby.library, "libruby.so")
  pid = sleeper(env: { "LD_PRELOAD" => File.expand_path("libruby.so") })
  { 0o1755 => "Illegal instruction", 0o4755 => "out of memory" }.each do |mode, why|
    File.chmod(mode, "libruby.so")
    [%w[inspect], %w[snapshot], %w[heap summary]].each do |command|
      next if command.first == "heap" && mode == 0o4755 # A heap's limit is higher.

      assert_refused rprofctl(*command, "-p", pid, env: SABOTAGE), 1,
                     /cannot read pid #{pid}: rprof-inspect ended early \(#{why}\)/
    end
  end
end

KTAP.test "an answer that makes no sense is refused, and its text stays text" do
  pid = sleeper
  lie = ->(kind) { rprofctl("inspect", "-p", pid, env: { **SABOTAGE, "RPROF_LIE" => kind }) }
  %w[status short type need].each { assert_refused lie[_1], 1, /an answer that makes no sense/ }
  assert_match(/\A\\x1Bid: #{pid}$/, lie["escape"].out)
end

KTAP.test "a missing rprof-inspect is named, and one that is run by hand says what to run" do
  FileUtils.cp(Paths::RPROFCTL, ".")
  assert_refused execute("./rprofctl", "inspect", "-p", sleeper), 1, /keep rprof-inspect beside/
  assert_refused execute(Paths::INSPECT), 2, /use: rprofctl inspect/
end
