# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# blocks.rb EXTENSION: takes known numbers of bytes from malloc. Reads lines such as
# "calloc 100 4096 10", calls the method "by_calloc" with the numbers, and answers with the bytes.

require ARGV.fetch(0)

WAYS = %w[malloc calloc realloc growth memalign aligned_alloc posix_memalign].freeze

# Each gets `count` blocks of `size` bytes, and leaks one in `every`.
WAYS.each_with_index do |way, index|
  Object.class_eval <<~RUBY, __FILE__, __LINE__ + 1
    def by_#{way}(count, size, every = 0)            # def by_malloc(count, size, every = 0)
      Blocks.churn(#{index}, count, size, every)     #   Blocks.churn(0, count, size, every)
      count * size                                   #   count * size
    end                                              # end
  RUBY
end

def by_strings(count, size)
  count.times { "x" * size }
  count * size
end

def by_persisting(seconds, size)
  last = Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds
  bytes = 0
  bytes += by_malloc(1000, size) while Process.clock_gettime(Process::CLOCK_MONOTONIC) < last
  bytes
end

def by_collecting
  GC.start
  0
end

def by_child(count, size, every)
  Process.wait(fork { exit!(by_calloc(count, size, every).positive?) })
  count * size
end

def by_threads(count, size, every)
  Array.new(4) { Thread.new { by_realloc(count, size, every) } }.sum(&:value)
end

$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  way, *numbers = line.split
  puts send("by_#{way}", *numbers.map(&:to_i))
end
