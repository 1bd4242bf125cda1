# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Compares samples with the stacks that a workload wrote down through workloads/cases/probe.rb.

require "json"
require_relative "ktap"
require_relative "owners"

# What Ruby's own caller_locations said at each call of Probe.here or Probe.wait_here.
class Truth
  PROBES = %w[Probe.here Probe.wait_here].freeze

  attr_reader :entries

  # `workload` names the rows of the owners table, which Rubies before 3.4 need.
  def self.load(path, workload, ruby)
    entries = File.foreach(path, encoding: "UTF-8").map { |line| JSON.parse(line) }
    if ruby.before?("3.4")
      owners = Owners.new(workload)
      entries.each { |entry| entry["frames"] = owners.qualify(entry["frames"]) }
    end
    new(entries)
  end

  def initialize(entries)
    @entries = entries
  end

  # Every sample inside the probe equals an entry with the same `ids`, and every entry is seen;
  # the block, if given, picks the entries that must be. Returns the number of samples compared.
  def verify(records, ids: %w[pid tid], &due)
    raise KTAP::Failure, "the workload never called the probe" if entries.empty?

    known = entries.to_h { |entry| [key(entry, entry["frames"], ids), entry] }
    seen = records.filter_map { |record| sample_key(record, ids) }.tally
    wrong = seen.keys - known.keys
    raise KTAP::Failure, explain(wrong.first, known.keys, seen, ids) if wrong.any?

    missed = known.except(*seen.keys).select { |_, entry| !due || due.call(entry) }.keys
    raise KTAP::Failure, "#{missed.size} never sampled, such as\n#{show(missed[0])}" if missed.any?

    seen.values.sum
  end

  private

  def key(holder, frames, ids)
    [holder.values_at(*ids), *frames.map { |frame| frame.values_at("path", "line", "label") }]
  end

  def sample_key(record, ids)
    frames = record.fetch("frames", [])
    probe = frames.index { |frame| frame["label"].match?(/\b(wait_)?here\z/) } or return
    label = frames[probe]["label"]
    raise KTAP::Failure, "the probe is labelled #{label}" unless PROBES.include?(label)

    key(record, frames.drop(probe + 1), ids)
  end

  def explain(wrong, known, seen, ids)
    nearest = known.max_by { |key| key.zip(wrong).count { |ours, theirs| ours == theirs } }
    at = (0..).find { |i| nearest[i] != wrong[i] }
    <<~TEXT
      #{seen[wrong]} of #{seen.values.sum} samples have a stack that Ruby did not report.
      It differs from the nearest in #{at.zero? ? ids.join(' or ') : "frame #{at}"}; expected
      #{show(nearest.drop(at))}
      but got
      #{show(wrong.drop(at))}
    TEXT
  end

  def show(key) = key.first(6).map { |part| "  #{part.inspect}" }.join("\n")
end
