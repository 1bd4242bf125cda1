#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The harness itself fails what it must: wrong stacks, broken test programs, kernel warnings.
# cost: 20

require_relative "../lib/harness"
require_relative "../lib/tally"

def frame(label, line, path = "app.rb") = { "label" => label, "line" => line, "path" => path }

def sample(*frames, pid: 1) = { "pid" => pid, "tid" => 1, "frames" => frames }

PROBE = frame("Probe.here", 9, "probe.rb")
MAIN = frame("<main>", 5)
FIRST = frame("Cart#total", 2)
SECOND = frame("Cart#total", 3)
TRUTH = Truth.new([sample(FIRST, MAIN), sample(SECOND, MAIN)])
RIGHT = [sample(PROBE, FIRST, MAIN), sample(frame("Integer#times", 9), PROBE, SECOND, MAIN),
         sample(MAIN)].freeze

def rejected?(records)
  !TRUTH.verify(records)
rescue KTAP::Failure
  true
end

KTAP.test "a program that has ended holds none of the test's descriptors" do
  before = Dir.children("/proc/self/fd").size
  3.times { execute! "true" }
  assert_equal before, Dir.children("/proc/self/fd").size
end

KTAP.test "right samples pass the comparison" do
  assert_equal 2, TRUTH.verify(RIGHT)
end

KTAP.test "one wrong sample, or one stack never seen, fails the comparison" do
  { "owner" => sample(PROBE, frame("total", 2), MAIN),
    "probe" => sample(frame("here", 9, "probe.rb"), FIRST, MAIN),
    "line" => sample(PROBE, frame("Cart#total", 4), MAIN),
    "path" => sample(PROBE, frame("Cart#total", 2, "other.rb"), MAIN),
    "depth" => sample(PROBE, FIRST),
    "pid" => sample(PROBE, FIRST, MAIN, pid: 2) }.each do |what, wrong|
    assert rejected?([*RIGHT, wrong]), "a wrong #{what} passed"
  end
  assert rejected?(RIGHT.drop(1)), "an unseen stack passed"
end

KTAP.test "an older Ruby's labels get the owners of 3.4" do
  execute!(*Ruby.debian.command(workload("cases/class_names")), env: probe_env(spin: 0))
  stacks = truth("cases/class_names", Ruby.debian).entries.map { |entry| labels(entry) }
  assert_includes stacks, ["Shop::Billing::Invoice#total", "Shop::Audit#total", "<main>"]
  assert_includes stacks, ["Shop::Billing.open", "<main>"]
end

KTAP.test "the table of owners is what Ruby 3.4 says" do
  Ruby.conda("3.4").command
  execute! "#{Paths::WORKLOADS}/update-owners", "--check"
end

KTAP.test "a crash, a hang or a broken plan counts as a failure" do
  { ["1..2\nok 1 a\nok 2 b # SKIP why\n", 0] => [1, 0, 1],
    ["1..2\nok 1 a\nnot ok 2 b\n", 1] => [1, 1, 0],
    ["1..0 # SKIP why\n", 4] => [0, 0, 1],
    ["1..1\nok 1 a\n", 139] => [1, 1, 0],
    ["1..1\nok 1 a\n", 97] => [1, 1, 0],
    ["1..1\nok 1 a\n", 1] => [1, 1, 0],
    ["1..2\nok 1 a\n", 124] => [1, 1, 0],
    ["1..2\nok 1 a\n", 0] => [1, 1, 0],
    ["1..0\n", 0] => [0, 1, 0],
    ["", 0] => [0, 1, 0] }.each do |run, counts|
    tally = Tally.new(*run)
    assert_equal counts, [tally.passed, tally.failed.size, tally.skipped], run.inspect
  end
end

KTAP.test "the runner counts a program's tests, and fails with them" do
  File.write("some_test.rb", <<~RUBY, perm: 0o755)
    #!/usr/bin/ruby --disable-gems
    require #{"#{__dir__}/../lib/ktap".dump}
    KTAP.test("passes") { assert true }
    KTAP.test("fails") { assert_equal 1, 2 }
    KTAP.test("hangs", timeout: 0.1) { sleep }
    KTAP.test("skips") { skip "why" }
  RUBY
  result = execute("#{__dir__}/../run", "some_test.rb")
  assert_equal ["1 passed, 2 failed, 1 skipped\n", 1], [result.out.lines.last, result.status]
end

KTAP.test "a kernel warning fails a guest whose command succeeded" do
  script = "echo out; echo '<4>WARNING: on purpose' >/dev/kmsg"
  result = execute("#{__dir__}/../tools/qemu/guest", "-n", "sh", "-c", script)
  assert_equal ["out\n", 97], [result.out, result.status], result.err
  assert_match(/WARNING: on purpose/, result.err)
end
