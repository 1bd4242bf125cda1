# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Compares the requests in a capture with an application's own account of them.

require "json"
require_relative "ktap"

# Mixed into every test. A span has a tid, name, id, from_ns, to_ns and perhaps dispatched_ns.
module Spans
  MIN_NAMED = 0.99
  UNROUTED = "(before routing)"

  Tick = Struct.new(:tid, :time_ns, :number, :fields) do
    def name = fields["request"]
  end

  # From lines of jsonl, whose frames would take long to parse.
  def ticks_of(lines)
    lines.map do |line|
      head = line[0, line.index('"frames":')]
      numbers = %w[tid time_ns request_number].map { head[/"#{_1}":(\d+)/, 1]&.to_i }
      Tick.new(*numbers, JSON.parse("{#{line[line.rindex('"fields":')..]}")["fields"])
    end
  end

  # What workloads/frameworks/diary.rb has written.
  def diary
    File.readlines("diary.tsv", chomp: true).map do |line|
      *numbers, name, id = line.split("\t", -1)
      %w[tid from_ns to_ns].zip(numbers.map(&:to_i)).to_h
                           .merge("name" => name, "id" => (id unless id.empty?))
    end
  end

  # Nearly every tick of a span has its name, none has another's, and each span has one number.
  def assert_named(ticks, spans)
    by_thread = ticks.group_by(&:tid)
    own = spans.map do |span|
      [span, by_thread.fetch(span["tid"], []).select { _1.time_ns.between?(*times_of(span)) }]
    end
    own.each { |span, inside| assert_only_its_own span, inside }
    numbers = own.flat_map { |_, inside| inside.filter_map(&:number).uniq }
    assert_equal numbers.uniq, numbers, "spans that share a number"

    due = own.flat_map do |span, inside|
      inside.select { _1.time_ns >= span.fetch("dispatched_ns", 0) }.map { _1.name == span["name"] }
    end
    note "#{due.count(true)} of #{due.size} ticks in #{spans.size} spans have their name"
    assert due.size >= 100 && due.count(true) >= due.size * MIN_NAMED, "that is too few"
  end

  private

  def times_of(span) = span.values_at("from_ns", "to_ns")

  def assert_only_its_own(span, ticks)
    assert_equal [], ticks.filter_map(&:name).uniq - [span["name"], UNROUTED], "names in #{span}"
    ids = ticks.select { _1.name == span["name"] }.map { _1.fields["request_id"] }
    assert_equal [], ids.uniq - [span["id"]], "ids in #{span}" if span["id"]
    assert ticks.filter_map(&:number).uniq.size <= 1, "several numbers in #{span}: #{ticks}"
  end
end

KTAP::Context.include(Spans)
