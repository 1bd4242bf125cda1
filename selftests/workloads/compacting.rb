# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Compacts the heap for ever, under frames whose code, names and classes it moves each time.
# Frame N of them is MovedN#run_N, at line N + 1 of moved_N.rb.

$stdout.sync = true

# With empty pages to move toward, every object moves that can.
def compact(**options)
  GC.verify_compaction_references(toward: :empty, **options)
end

DEPTH = 20

DEPTH.times do |n|
  inner = n + 1 < DEPTH ? "Moved#{n + 1}.new.run_#{n + 1}" : "puts 'ready'; loop { compact }"
  Object.class_eval("class Moved#{n}; def run_#{n}; #{inner}; end; end", "moved_#{n}.rb", n + 1)
end
compact((RUBY_VERSION < "3.2" ? :double_heap : :expand_heap) => true)
Moved0.new.run_0
