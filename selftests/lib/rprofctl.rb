# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test drive rprofctl as a user does.

require "json"
require_relative "paths"
require_relative "processes"

# Under `sudo TEST` the tests are still root's: rprofctl must not hand their files to the caller.
ENV.delete_if { |name, _| name.start_with?("SUDO_") }

# Mixed into every test.
module Rprofctl
  def rprofctl(*args, **options) = execute(Paths::RPROFCTL, *args, **options)

  def rprofctl!(*args, **options) = execute!(Paths::RPROFCTL, *args, **options)

  def need_module
    return if Process.euid.zero? && File.directory?("/sys/module/rprof")

    skip "needs root and rprof.ko; selftests/run gives it a guest with both"
  end

  # Starts a session that ends with the test at the latest, and returns its id.
  def start_session(*args, **options)
    id = Integer(assert_match(/\A\d+$/, rprofctl!("start", *args, **options).out)[0])
    defer { rprofctl("stop", id) }
    id
  end

  def sessions = JSON.parse(rprofctl!("status", "--json").out).fetch("sessions")

  # A capture's records, as the objects of the jsonl format.
  def records(*args) = parse_jsonl(rprofctl!("dump", *args, "-f", "jsonl").out)

  def parse_jsonl(text) = text.each_line.map { |line| JSON.parse(line) }

  def labels(record) = record.fetch("frames", []).map { |frame| frame["label"] }

  # The command failed with this status and one line, which matches every pattern.
  def assert_refused(result, status, *patterns)
    assert_match(/\Arprofctl: [^\n]+\n\z/, result.err, "not one line from rprofctl")
    patterns.each { |pattern| assert_match(pattern, result.err) }
    assert_equal status, result.status, "exit status after #{result.err}"
    assert_equal "", result.out, "stdout"
  end
end

KTAP::Context.include(Rprofctl)
