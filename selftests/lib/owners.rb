# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Gives the labels of an older Ruby the owners that Ruby 3.4 gives the same frames.

require "json"
require_relative "ktap"
require_relative "paths"

# The table is what 3.4 printed for each workload; workloads/update-owners writes it. A row is
# [workload, name, owner]. Where a name has several owners, its rows also say where each was seen.
class Owners
  TABLE = "#{Paths::WORKLOADS}/owners.jsonl".freeze
  PREFIX = /\A(?:(?:block|block \(\d+ levels\)|rescue|ensure) in )*/

  class << self
    def table = @table ||= File.foreach(TABLE, encoding: "UTF-8").map { |line| JSON.parse(line) }

    # The rows for a workload, from the stacks that 3.4 reported.
    def learn(workload, stacks)
      rows = stacks.flat_map { |frames| sightings(frames) }.uniq
      rows.group_by(&:first).sort.flat_map do |_, seen|
        seen = [seen.first.first(2)] if seen.uniq { |row| row[1] }.one?
        seen.map { |row| [workload, *row] }.sort_by(&:to_s)
      end
    end

    # Generated methods are numbered differently on each run.
    def name_of(frame) = frame["base_label"].sub(/_\d+\z/, "_N")

    # A frame's line, its caller's line and its depth.
    def place(frames, at) = [frames[at]["line"], frames.dig(at + 1, "line"), frames.size - at]

    private

    def sightings(frames)
      frames.map.with_index do |frame, at|
        owner = frame["label"].sub(PREFIX, "").delete_suffix(frame["base_label"])
        [name_of(frame), owner, *place(frames, at)]
      end
    end
  end

  def initialize(workload)
    @workload = workload
    @rows = Owners.table.select { |row| row.first == workload }.group_by { |row| row[1] }
  end

  def qualify(frames)
    frames.map.with_index do |frame, at|
      owner = owner(Owners.name_of(frame), Owners.place(frames, at))
      frame.merge("label" => frame["label"].sub(PREFIX) { |prefix| prefix + owner })
    end
  end

  private

  def owner(name, place)
    rows = @rows[name] or raise KTAP::Failure, "#{TABLE} has no owner for #{name} in #{@workload}"
    rows.max_by { |row| row.drop(3).zip(place).count { |seen, here| seen == here } }[2]
  end
end
