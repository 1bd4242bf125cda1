#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Each limit can be reached, and past it comes a refusal or a marked cut, under caps on memory and
# CPU time. guest/trust_test.rb has those that need the module.
# cost: 2
# make: tools

require_relative "../lib/rprofctl"
require_relative "../lib/rubies"

CAPS = { rlimit_as: 128 << 20, rlimit_cpu: 10 }.freeze

# --explain checks all of a session's options, and starts nothing.
def assert_limit(most, pattern)
  result = rprofctl("record", "--explain", *yield(most), **CAPS)
  assert result.status.zero?, "at the limit: #{result}"
  result = rprofctl("record", "--explain", *yield(most + 1), out: File::NULL, **CAPS)
  assert_refused result, 2, pattern, /; /
end

# The one thread of a Ruby whose script ends by calling `rest`.
def snapshot(script, env: {})
  rest = "def rest = (puts; $stdout.flush; sleep)"
  child = launch(*Ruby.debian.command("-e", rest, "-e", script), env:).tap(&:gets)
  wait_until("it sleeps") { process_state(child.pid) == "S" }
  parse_jsonl(rprofctl!("snapshot", "-p", child.pid, "-f", "jsonl", **CAPS).out).first
end

KTAP.test "rate, count and duration" do
  assert_limit(10_000, /1 to 10000$/) { ["-F", _1] }
  assert_limit(1_000_000_000, /1 to 1000000000$/) { ["-e", "alloc", "-c", _1] }
  assert_limit(366 * 24, /366 days/) { ["-d", "#{_1}h"] }
end

KTAP.test "the size of a capture, which only a session with a file has" do
  assert_limit(1 << 20, /1.0 MiB to 1.0 TiB/) { ["--max-size", _1] }
  [%w[top], %w[trace], %w[record --every 1s -o out]].each do |command|
    assert_refused rprofctl(*command, "--max-size", 1, "-a", **CAPS), 2, /has none; use -d/
  end
end

KTAP.test "events and their names" do
  assert_limit(32, /more than 32 events/) { |n| (1..n).flat_map { ["-e", "cpu", "--as", _1] } }
  assert_limit(1024, /over 1024 bytes/) { ["-e", "cpu", "--as", "x" * _1] }
end

KTAP.test "processes named with -p" do
  assert_limit(65_536, /more than 65536 pids/) do |count|
    (1..count).each_slice(10_000).flat_map { ["-p", _1.join(",")] }
  end
end

KTAP.test "an expression's literals, nesting, fields and length" do
  assert_limit(4096, /4096 bytes/) { ["--if", "@a == '#{'x' * _1}'"] }
  assert_limit(32, /32 (fields|values)/) { |n| (1..n).flat_map { ["--capture", "f#{_1}=1"] } }
  { "#{'(' * 100_000}1" => /32 levels/, "@a#{' || @a == 1' * 10_000}" => /1024 operations/,
    (["@a == '#{'x' * 4000}'"] * 30).join(" || ") => /32000 bytes/ }.each do |text, limit|
    assert_refused rprofctl("record", "--explain", "--if", text, **CAPS), 2, limit
  end
end

KTAP.test "the deepest stack is whole, and one of a million frames keeps both ends" do
  env = { "RUBY_THREAD_VM_STACK_SIZE" => (256 << 20).to_s }
  whole, cut = [16_381, 1_000_000].map do |depth|
    labels(snapshot("def down(n) = n == 1 ? rest : down(n - 1)\ndown(#{depth})", env:))
  end
  assert_equal({ "Kernel#sleep" => 1, "Object#rest" => 1, "Object#down" => 16_381, "<main>" => 1 },
               whole.tally)
  assert_equal ["Kernel#sleep", "Object#rest", "Object#down", "(unknown: frames omitted)",
                "Object#down", "<main>"], cut.chunk(&:itself).map(&:first)
  assert cut.size <= 16_385, "#{cut.size} frames"
end

KTAP.test "a name or a path of 4,096 bytes is whole, and one of a megabyte ends in an ellipsis" do
  { 4096 => /\Am{4096}\z/, 1 << 20 => /\Am{4095}…\z/ }.each do |size, shown|
    thread = snapshot(<<~RUBY)
      name = "m" * #{size}
      eval("def \#{name} = rest; \#{name}", binding, name)
    RUBY
    frame = thread["frames"][2]
    assert_match shown, frame["label"].delete_prefix("Object#"), "the name"
    assert_match shown, frame["path"], "the path"
  end
end

KTAP.test "a thread's name of 248 bytes is whole, and a longer one is cut between characters" do
  { '"m" * 248' => "m" * 248, '"m" * 249' => "#{'m' * 245}…",
    '"\u7b2c" * 100_000' => "#{'第' * 81}…" }.each do |name, shown|
    assert_equal shown, snapshot("Thread.current.name = #{name}; rest")["thread"]
  end
end
