# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Keeps each row's timings, and prints them as tables.
class Results
  # getpid() in cycles, and what a kprobe added to it before and after that work.
  BASE_2006 = 317
  ADDED_2006 = { "a kprobe" => 498, "the same, tuned" => 305 }.freeze

  # A row's median, and half the distance between its quartiles.
  Figure = Struct.new(:median, :spread)

  attr_writer :kprobe_kind

  def initialize(rig)
    @counting = rig.counting?
    @cycles_per_ns = rig.cycles_per_ns
    @groups = Hash.new { |groups, name| groups[name] = {} }
  end

  def add(group, row, times)
    low, median, high = times.sort.values_at(*(1..3).map { |quarter| times.size * quarter / 4 })
    @groups[group][row] = Figure.new(median, (high - low) / 2.0)
  end

  def to_s = [heading, *@groups.map { |name, rows| table(name, rows) }, *comparison].join("\n\n")

  private

  def heading
    unit = format("Cycles of a %.2f GHz time stamp counter", @cycles_per_ns)
    "#{@counting ? 'Instructions' : unit}: the median, and half the interquartile range."
  end

  def line(name, *cells) = [name.ljust(32), *cells.map { |cell| cell.rjust(9) }].join(" ")

  def number(value, sign = "")
    return format("%#{sign}.1f", value) if value.is_a?(Float) && value.abs < 100

    format("%#{sign}d", value.round).gsub(/(?<=\d)(?=(\d{3})+\z)/, ",")
  end

  def cells(figure)
    scales = @counting ? [1] : [1, 1 / @cycles_per_ns]
    scales.flat_map { |scale| figure.to_a.map { |value| number(value * scale) } }
  end

  def distance(figure, base)
    return [] if base.nil? || figure.equal?(base)

    ratio = format("%.2fx", figure.median.fdiv(base.median)) if base.median.positive?
    [number(figure.median - base.median, "+"), *ratio]
  end

  # The first row of a group is what the others are compared with.
  def table(name, rows)
    columns = @counting ? %w[cost +/-] : %w[cycles +/- ns +/-]
    base = rows.fetch("unmodified") { rows.find { |row, _| row.start_with?("per-CPU") }&.last }
    [line(name, *columns, "added", "ratio"),
     *rows.map { |row, figure| line("  #{row}", *cells(figure), *distance(figure, base)) }]
      .join("\n")
  end

  def sum(name, base, added)
    format("  %<name>-32s%<base>6s %<added>-9s = %<ratio>.2fx",
           name:, base: number(base), added: number(added, "+"), ratio: (base + added).fdiv(base))
  end

  def comparison
    rows = @groups.fetch("getpid()", {})
    base = rows["unmodified"]&.median or return []
    ours = rows.select { |row, _| row.match?(/kprobe|no target|filter|10 frames/) }
    ["getpid() in the form of the 2006 kprobes figures" \
     "#{"; rprof's kprobe is #{@kprobe_kind}" if @kprobe_kind}",
     *ADDED_2006.map { |name, added| sum("2006: #{name}", BASE_2006, added) },
     *ours.map { |row, figure| sum(row, base, figure.median - base) }].join("\n")
  end
end
