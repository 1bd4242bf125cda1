# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Drives workloads/doings.rb, on the Rubies that the tests of events cover.

require_relative "matrix"
require_relative "targets"

# Mixed into every test.
module Doings
  # Between them, the kernels meet each way in which a Ruby schedules, raises and collects.
  COVERING = { "5.10" => %w[3.2/stripped], "6.1" => %w[3.1/stripped 2.7/stripped],
               "6.12" => %w[3.4/symbols 3.1/musl-shared],
               "newest" => %w[4.0/symbols 3.3/stripped],
               "foreign" => %w[3.3/stripped] }.freeze
  ROWS = (Ruby.series.map { ["#{_1}/symbols", "#{_1}/stripped"] } +
          %w[3.1 3.3].map { ["#{_1}/musl-shared", "#{_1}/musl-static"] }).freeze

  # Declares a test for each Ruby, and gives its block a running workload.
  def self.on_each_ruby(name, &body)
    Matrix.cells(COVERING, ROWS).each do |cell|
      KTAP.test("#{name} on #{cell}") do
        instance_exec(start_workload("doings", Ruby.of(cell)), &body)
      end
    end
  end

  # Has the workload do something, and returns the numbers of its answer.
  def order(child, name, count = 0)
    child.puts "#{name} #{count}"
    child.gets.split.map(&:to_i)
  end

  # Runs the block in a session on a child, and returns the records, grouped by event.
  def events_of(child, *options, &work)
    capture("-p", child.pid, *options, rate: 99, &work)
    Hash.new([].freeze).merge(records.group_by { |record| record["event"] })
  end

  def fields(records, *names) = records.map { |record| record["fields"].values_at(*names) }

  # What the last capture says that it has not seen.
  def notices = rprofctl!("dump", "-f", "jsonl").err

  def total(records) = records.sum { |record| record["weight"] }
end

KTAP::Context.include(Doings)
