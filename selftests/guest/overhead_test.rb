#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The overhead selftest works where it is installed, with the tree hidden, and cleans up after it.
# kernels: 6.12
# make: kselftest-%
# cost: 30

require_relative "../lib/rprofctl"

INSTALLED = "#{File.dirname(Paths::MODULE)}/kselftest".freeze
ALL_ROWS = ENV["RPROF_MATRIX"] == "all"
STATE = %w[/proc/sys/debug/kprobes-optimization /sys/kernel/debug/kprobes/list].freeze

def install
  need_module
  skip "needs #{INSTALLED}; on a lab machine, run: make overhead" unless File.exist?(INSTALLED)
  FileUtils.cp_r(INSTALLED, "away")
end

def state = [*STATE.map { |path| File.read(path) }, Dir["/sys/module/rprof*"]]

KTAP.test "the installed selftest passes, and leaves the machine as it was", timeout: 700 do
  install
  defer { File.write(STATE.first, "1") }
  File.write(STATE.first, "0")
  before = state
  result = execute("unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && away/run_kselftest.sh',
                   Paths::ROOT, env: { "RPROF_QUICK" => ALL_ROWS ? "" : "1" })
  assert result.status.zero?, result.out + result.err
  assert_equal ALL_ROWS ? 48 : 24, result.out.scan(/^  ok \d+ [^#\n]+$/).size, result.out
  assert_match(/^ok 1 selftests: overhead: overhead_test.rb\n\z/, result.out)
  assert_match(%r{cycles +\+/- +ns}, result.out)
  assert_match(/2006: a kprobe +317 \+498 += 2\.57x.*rprof, no target +[\d,]+ [-+]/m, result.out)
  assert_equal before, state
end

KTAP.test "without root it skips, and says why" do
  install
  FileUtils.chmod_R("a+rX", ".")
  result = execute("away/run_kselftest.sh", "-t", "overhead:overhead_test.rb",
                   uid: Rprofctl::NOBODY, env: { "RPROF_QUICK" => "1" })
  assert_equal KTAP::EXIT_SKIP, result.status, result.out + result.err
  assert_match(/^  ok 1 getpid\(\) unmodified # SKIP needs root.*^ok 1 .* # SKIP$/m, result.out)
end

KTAP.test "the entry lists its tests, and refuses others" do
  install
  assert_equal "overhead:overhead_test.rb\n", execute!("away/run_kselftest.sh", "-l").out
  result = execute("away/run_kselftest.sh", "-c", "nothing")
  assert_equal 2, result.status
  assert_match(/nothing is named nothing; -l lists/, result.err)
end
