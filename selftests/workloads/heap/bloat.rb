# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# As commands.rb, with ways to take memory outside the slots, and Ruby's own account of it.

require_relative "commands"

require ENV["NATIVE"] if ENV["NATIVE"]

module Commands
  class << self
    # Threads, which have arenas of their own, keep one String in twenty. None ends meanwhile.
    def fragment
      GC.disable
      done = Queue.new
      4.times { Thread.new { (done << keep_some) && sleep } }
      4.times { done.pop }
      GC.enable
      3.times { GC.start }
      "done"
    end

    def strings(count, size)
      KEPT << Array.new(Integer(count)) { "x" * Integer(size) }
      collect
    end

    def blocks(*numbers)
      scatter(*numbers.map { |number| Integer(number) })
      "done"
    end

    def hide
      Thread.new { KEPT << shelve(Survivor.new) }.join
      collect
    end

    def thin_out
      Thread.new { KEPT << Array.new(600_000) { Object.new }.each_slice(100).map(&:first) }.join
      collect
    end

    def recurse(depth)
      deep = ->(left) { left.zero? ? sleep : [1].each { deep.call(left - 1) } }
      thread = Thread.new { deep.call(Integer(depth)) }
      Thread.pass until thread.stop?
      "done"
    end

    def split
      reader, writer = IO.pipe
      pid = fork do
        KEPT << ("y" * (8 << 20))
        writer.puts
        sleep
      end
      reader.gets && pid
    end

    def totals
      malloc_totals.join(" ")
    end

    # The bytes of the live slots, and of all.
    def slots
      GC.disable
      pools.transpose.map(&:sum).join(" ")
    end

    def jit_bytes
      RubyVM::YJIT.runtime_stats[:code_region_size]
    end

    private

    def pools
      return [[40 * GC.stat(:heap_live_slots), 40 * GC.stat(:heap_available_slots)]] \
        unless GC.respond_to?(:stat_heap)

      GC.stat_heap.values.map do |pool|
        live = pool[:total_allocated_objects] - pool[:total_freed_objects]
        [live, pool[:heap_eden_slots]].map { |count| count * pool[:slot_size] }
      end
    end

    def keep_some
      KEPT.concat(Array.new(1000) { "x" * 10_000 }.each_slice(20).map(&:first))
    end
  end
end

Commands.serve
