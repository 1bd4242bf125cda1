# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: chart.rb >Documentation/images/overhead.svg
# Draws the peers' table of production.rst, so that the picture has no figures of its own.

require_relative "../lib/paths"

COLOURS = { "rprof" => "#c2410c", "stackprof" => "#1d4ed8", "rbspy" => "#52525b" }.freeze
WIDTH = 780
LEFT = 110
RIGHT = 730
TOP = 70
ROW = 56

# For each work, each tool's cost at 1000 Hz as it is written, which is the third cell from the end.
COSTS = File.readlines("#{Paths::ROOT}/Documentation/production.rst", chomp: true)
            .map { |line| line.split(/ {2,}/) }.select { |cells| COLOURS.key?(cells[1]) }
            .group_by(&:first).transform_values { |rows| rows.to_h { [_1[1], _1[-3]] } }
BOTTOM = TOP + (ROW * COSTS.size)

def power(cost) = Math.log10(Integer(cost.delete(",")))

POWERS = COSTS.values.flat_map(&:values).map { power(_1) }.then { _1.min.floor.._1.max.ceil }

def across(power) = LEFT + ((RIGHT - LEFT) * (power - POWERS.first) / (POWERS.size - 1)).round

def text(words, left, top, style)
  puts %(<text x="#{left}" y="#{top}" #{style}>#{words}</text>)
end

def axis
  POWERS.each do |power|
    puts %(<path d="M#{across(power)} #{TOP}V#{BOTTOM}" stroke="#e4e4e7"/>)
    label = (10**power).to_s.gsub(/(?<=\d)(?=(\d{3})+\z)/, ",")
    text label, across(power), BOTTOM + 18, 'text-anchor="middle" fill="#71717a" font-size="11"'
  end
end

def legend
  text "Instructions for one sample at 1000 Hz, on a log scale", 12, 26, 'font-weight="bold"'
  COLOURS.each_with_index do |(tool, colour), nr|
    puts %(<circle cx="#{LEFT + (nr * 110)}" cy="48" r="6" fill="#{colour}"/>)
    text tool, LEFT + 12 + (nr * 110), 52, %(fill="#{colour}")
  end
end

def row(work, costs, middle)
  text work, 12, middle + 4, 'fill="#18181b"'
  puts %(<path d="M#{LEFT} #{middle}H#{RIGHT}" stroke="#d4d4d8"/>)
  costs.each do |tool, cost|
    fill = %(fill="#{COLOURS.fetch(tool)}")
    puts %(<circle cx="#{across(power(cost))}" cy="#{middle}" r="6" #{fill}/>)
    text cost, across(power(cost)), middle - 12, %(text-anchor="middle" font-size="12" #{fill})
  end
end

puts <<~SVG
  <svg xmlns="http://www.w3.org/2000/svg" width="#{WIDTH}" height="#{BOTTOM + 32}"
   font-family="sans-serif" font-size="13">
  <rect width="100%" height="100%" fill="#fff"/>
SVG
legend
axis
COSTS.each_with_index { |(work, costs), nr| row(work, costs, TOP + (ROW * nr) + (ROW * 3 / 5)) }
puts "</svg>"
