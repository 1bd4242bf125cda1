# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# All that a guest test needs, and the way to profile a workload that knows its own stacks.

require_relative "ktap"
require_relative "probes"
require_relative "rprofctl"
require_relative "rubies"
require_relative "truth"

# Mixed into every test.
module Workloads
  # Some thirty samples a stack: enough that none is missed, and quick under emulation.
  RATE = 1000
  # For tests that count samples. On the debug kernel, a tick takes most of RATE's period, so ticks
  # come in bursts between which the target hardly moves.
  EVEN_RATE = RATE / KTAP::SLOWNESS
  SPIN = 0.03

  # `name` is relative to workloads/, as in "cases/c_frames".
  def workload(name) = "#{Paths::WORKLOADS}/#{name}.rb"

  # The number of the first line that holds this text.
  def line_of(path, text) = File.readlines(path).index { |line| line.include?(text) } + 1

  # Starts a workload that says when it is ready to be profiled.
  def start_workload(name, ruby = Ruby.debian)
    need_module
    launch(*ruby.command(workload(name))).tap { |child| assert_equal "ready", child.gets }
  end

  # Has workloads/calls.rb make `count` calls, and waits for the last.
  def make_calls(child, name, count)
    child.puts "#{name} #{count}"
    assert_equal "done", child.gets
  end

  # The environment in which the probe writes the truth to this test's directory.
  def probe_env(spin: SPIN) = { "TRUTH" => File.expand_path("truth.jsonl"), "SPIN" => spin.to_s }

  def truth(name, ruby) = Truth.load("truth.jsonl", name, ruby)

  # Records a workload, and checks and returns its samples in the probe. `ids` is as in
  # Truth#verify. A workload that is slow to get there is better off with a lower rate.
  def assert_exact(name, ruby, rate: RATE, ids: %w[pid tid])
    need_module
    result = rprofctl("record", "-F", rate, "--", *ruby.command(workload(name)),
                      env: probe_env(spin: SPIN * RATE / rate))
    skip "#{ruby} lacks what #{name} needs" if result.status == KTAP::EXIT_SKIP
    assert result.status.zero?, "record: #{result}"
    records_with('here"').tap { |all| truth(name, ruby).verify(all, ids:) { !_1["idle"] } }
  end
end

KTAP::Context.include(Workloads)
