# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Two Ractors run in parallel with the main one, then a Ractor starts a thread of its own.
# Right: each sample has the frames of the Ractor on that native thread, and none is left out.
require_relative "probe"
exit 4 unless defined?(Ractor)
Warning[:experimental] = false

def left_work
  Probe.here
end

def right_work
  Probe.here
end

def main_work
  Probe.here
end

def finish(ractor)
  ractor.respond_to?(:value) ? ractor.value : ractor.take
end

ractors = [Ractor.new { left_work }, Ractor.new { right_work }]
main_work
ractors.each { |ractor| finish(ractor) }
finish(Ractor.new { Thread.new { left_work }.value })
