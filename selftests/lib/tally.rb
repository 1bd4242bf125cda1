# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Counts one test program's results, and takes nothing on trust that it did not report.

require_relative "ktap"

# `failed` holds names. A crash, a hang or a broken plan is one more failure.
class Tally
  # What timeout(1) and tools/qemu/guest exit with.
  ENDINGS = { 97 => "the kernel logged a warning or an oops", 98 => "the guest gave no answer",
              124 => "it ran out of time" }.freeze

  attr_reader :passed, :failed, :skipped

  def initialize(output, status)
    lines = output.scrub.lines(chomp: true)
    results = lines.grep(/\A(not )?ok \d+/)
    plans = lines.filter_map { |line| line[/\A1\.\.(\d+)/, 1]&.to_i }
    @failed = results.grep(/\Anot ok/).map { |line| line.sub(/\Anot ok \d+ ?/, "") }
    @skipped = lines.grep(/\A(ok \d+.*|1\.\.0 )# SKIP/).size
    @passed = results.grep(/\Aok/).grep_v(/# SKIP/).size

    fault = bad_status(status) || bad_plan(plans, results.size)
    @failed << fault if fault
  end

  private

  def bad_status(status)
    return if status.zero? || (status == 1 && failed.any?)
    return if status == KTAP::EXIT_SKIP && skipped.positive?

    ENDINGS.fetch(status, "it exited with status #{status}")
  end

  def bad_plan(plans, count)
    return "it printed #{plans.size} plans" unless plans.one?
    return "it planned #{plans.first} tests and reported #{count}" unless plans.first == count

    "it has no tests" if count.zero? && skipped.zero?
  end
end
