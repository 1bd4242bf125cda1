# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: processors.rb SERIES OTHER-SERIES [PART...]
# Prints what a sample costs on another processor, beside its cost on this machine's. The guests run
# the same kernel release and the same Ruby.

MAX_RATIO = 1.3
PARTS = %w[10 100 1000 graphql].freeze
GUEST = "#{__dir__}/../tools/qemu/guest".freeze
# The first columns of a row of the table `samples`.
ROW = /^(?<work>\S.*?)  +rprof +\d+ +[\d,]+ +(?<cost>[\d,]+)/

def costs(series, parts)
  command = [GUEST, "-k", series, "-i", "-t", "7200", "/usr/bin/ruby", "#{__dir__}/tables.rb"]
  rows = IO.popen([*command, *parts.map { "samples:#{_1}" }], &:read).scan(ROW)
  abort "processors.rb: no figures from Linux #{series}" unless rows.size == parts.size
  rows.to_h
end

def row(first, *rest) = puts([first.ljust(24), *rest.map { _1.rjust(12) }].join("  "))

own, other, *parts = ARGV
parts = PARTS if parts.empty?
here, there = [own, other].map { costs(_1, parts) }
puts "", "rprof's sample on each processor, in instructions"
row "work", own, other, "ratio", "goal"
here.each do |work, cost|
  ratio = there.fetch(work).delete(",").to_f / cost.delete(",").to_i
  row work, cost, there.fetch(work), format("%.2f", ratio),
      "#{MAX_RATIO}: #{ratio <= MAX_RATIO ? 'met' : 'MISSED'}"
end
