# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Stops in a warm loop, in each of whose methods `twice` is double `number`, and `echo` is nil or
# the same as `number`. A register that has yet to reach its frame breaks that.

require_relative "questions"

WARM = 300
LIST = [3, 1, 2].freeze

def leaf(number, twice)
  echo = number
  echo + twice
end

def middle(number, twice)
  echo = number
  LIST.rotate(echo)
  LIST.index(leaf(echo + 1, twice + 2)) || LIST.join
end

def turn(number, twice, stop)
  Process.kill(*stop) if stop
  echo = number
  middle(echo + 7, twice + 14)
end

RULE = "twice == number * 2 && (echo.nil? || echo == number)"
stop = if ARGV.first == "callers"
         ask(%w[turn middle leaf].map do |name|
           ["within('Object##{name}') { #{RULE} }", either(true, nil, unreadable("JIT"))]
         end)
       else
         ask(RULE => either(true, unreadable("JIT"), unreadable("no such local")))
       end
# Signal 0 has the way back from the stop compiled, or all steps would be the compiler's.
stops = Array.new(WARM) { |at| at.odd? && [0, Process.pid] } << stop
count = 0
turn(count, count * 2, stops[count]) while count += 1
