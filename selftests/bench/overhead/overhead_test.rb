#!/usr/bin/env -S ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: overhead_test.rb [PART...]
# Prints what each probe costs the thread that hits it; see Documentation/hacking.rst.
#
# It runs from the directory that `make kselftest-install` fills. Each row is a test, and a PART
# selects those with it in their name. RPROF_QUICK=1 checks the counts of a few calls, and past
# getpid() it keeps two rows for each probe.

ENV["RPROF_TOOLS"] = __dir__
ENV["RPROF_MODULE"] = "#{__dir__}/rprof.ko"
ENV["PATH"] += ":/usr/sbin:/sbin"

require "etc"
require_relative "results"
require_relative "rows"

QUICK = !ENV.fetch("RPROF_QUICK", "").empty?
# Each operation, and the benchmark module's names for our design and for the usual one.
STRUCTURES = {
  "write a sample" => { "per-CPU ring" => "ring_write", "locked shared buffer" => "locked_write" },
  "store a frame" => { "per-CPU cache" => "cache_insert", "shared hlist table" => "hlist_insert" },
  "look up a frame" => { "per-CPU cache" => "cache_lookup", "shared hlist table" => "hlist_lookup" }
}.freeze
# A cache may forget; the other structures may not.
MIN_REMEMBERED = 0.95

# What the tests share. The first one sets it up.
module Shared
  class << self
    def rig
      raise @trouble if @trouble

      @rig ||= Rig.new.tap { |rig| @opened = rig }.open
    rescue StandardError => e
      raise @trouble = e
    end

    def results = @results ||= Results.new(rig)

    # A count is the same each time, so it needs few.
    def rounds = QUICK || rig.counting? ? 1 : 21

    def calls
      return 8 if QUICK

      rig.counting? ? 40 : 200
    end

    # For each round, each step's operations, right results and cycles.
    def trials(file)
      (@trials ||= {})[file] ||= Array.new(rounds) do
        lines = File.readlines("#{Rig::DEBUGFS}/rprof_bench/#{file}").map(&:split)
        lines.to_h { |name, *numbers| [name, numbers.map(&:to_i)] }
      end
    end

    def finish
      KTAP.note "\n#{@results}" if @results
    ensure
      @opened&.close
    end
  end
end

at_exit { Shared.finish }

def row(subject, name, &measure)
  return if QUICK && subject.empty != :kprobe && !name.match?(/empty|1,000/)

  KTAP.test "#{subject.name} #{name}" do
    rows = Rows.new(Shared.rig, subject, rounds: Shared.rounds, calls: Shared.calls)
    Shared.results.add(subject.name, name, measure.call(rows))
  end
end

Rows::SUBJECTS.each do |subject|
  kprobe = subject.empty == :kprobe
  row subject, "unmodified", &:unmodified
  row subject, "module loaded and idle", &:idle
  if kprobe
    Rows::KPROBES.each_key do |kind|
      row(subject, "empty kprobe, #{kind}") { |rows| rows.empty_kprobe(kind) }
    end
  else
    row subject, "empty #{subject.empty == :switch ? 'tracepoint' : subject.empty}", &:empty
  end
  row subject, "rprof, no target" do |rows|
    rows.no_target.tap { Shared.results.kprobe_kind = rows.kprobe_kind if kprobe }
  end
  row subject, "rprof, rejected by a filter", &:rejected
  { 10 => "10", 100 => "100", 1000 => "1,000" }.each do |depth, text|
    row(subject, "rprof, #{text} frames") { |rows| rows.recorded(depth) }
  end
end

{ "alone" => "one CPU", "together" => "all CPUs" }.each do |file, cpus|
  STRUCTURES.each do |operation, designs|
    KTAP.test "#{operation}, #{cpus}" do
      Shared.rig.loaded = true
      skip "this machine has one CPU" if file == "together" && Etc.nprocessors == 1
      designs.each do |design, step|
        times = Shared.trials(file).map do |trial|
          operations, right, cycles = trial.fetch(step)
          least = step == "cache_lookup" ? operations * MIN_REMEMBERED : operations
          assert operations.positive? && right >= least, "#{design}: #{right} of #{operations}"
          cycles.fdiv(operations)
        end
        Shared.results.add("#{operation}, #{cpus}", design, times)
      end
    end
  end
end
