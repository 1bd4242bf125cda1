#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Every sample inside the probe equals Ruby's own caller_locations, frame by frame.
# kernels: 6.1
# guest: -s
# addresses: fixed
# cost: 60

require_relative "../lib/harness"

CASES = %w[block_nesting c_frames class_names define_method eval_code line_numbers method_missing
           names_utf8 rescue_ensure].freeze

Ruby.both.each do |ruby|
  CASES.each do |name|
    KTAP.test("#{name} is exact on #{ruby}") { assert_exact "cases/#{name}", ruby }
  end

  KTAP.test "a resolver deep in graphql is exact on #{ruby}" do
    assert_exact "graphql", ruby, rate: 100
  end

  KTAP.test "a method entry 100 hops away, behind an svar, is found on #{ruby}" do
    deepest = "block (100 levels) in Chain#descend"
    assert(assert_exact("env_chain", ruby).any? { |record| labels(record).include?(deepest) })
  end
end

KTAP.test "a thread that io_uring adds to a process has no stack of its maker's" do
  child = start_workload("doings")
  start_session "-e", "kprobe:io_sq_thread", "-p", child.pid
  child.puts "polls 0"
  child.gets
  wait_for_records 1
  assert_equal([[false, []]], records.map { [_1["tid"] == child.pid, labels(_1)] })
end
