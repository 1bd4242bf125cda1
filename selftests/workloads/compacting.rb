# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Compacts the heap for ever, under frames whose code, names and classes it moves each time.
# Frame N of them is MovedN#run_N, at line N + 1 of moved_N.rb.

$stdout.sync = true

# Doubling the heap makes every object move that can; the option changed its name in 3.2.
def compact
  room = RUBY_VERSION < "3.2" ? :double_heap : :expand_heap
  GC.verify_compaction_references(room => true, toward: :empty)
end

DEPTH = 20

DEPTH.times do |n|
  inner = n + 1 < DEPTH ? "Moved#{n + 1}.new.run_#{n + 1}" : "puts 'ready'; loop { compact }"
  Object.class_eval("class Moved#{n}; def run_#{n}; #{inner}; end; end", "moved_#{n}.rb", n + 1)
end
Moved0.new.run_0
