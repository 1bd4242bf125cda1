# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Heap compaction moves code, names and classes between calls, and while their frames are live.
# Right: the same names, paths and lines after each move as before it.
require_relative "probe"
exit 4 unless GC.respond_to?(:compact)

def compact
  GC.compact
rescue NotImplementedError
  exit 4
end

# Filler between the definitions leaves holes for the survivors to move into.
filler = []
classes = Array.new(200) do |n|
  filler << Array.new(500) { "x" * 8 }
  source = "class Moved#{n}\n  def run_#{n}\n    yield\n  end\n  self\nend"
  eval(source, TOPLEVEL_BINDING, "moved_#{n}.rb", 1)
end

classes[199].new.run_199 { Probe.here }
filler.clear
classes[199].new.run_199 do
  compact
  Probe.here
end
compact
classes[100].new.run_100 { Probe.here }
