# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reads how much memory a process or the kernel holds.

require_relative "ktap"

# Mixed into every test.
module Memory
  def process_kib(pid) = Integer(File.read("/proc/#{pid}/status")[/^RssAnon:\s*(\d+)/, 1])

  # The kernel's allocators that the module uses, by their names in /proc/meminfo.
  ALLOCATORS = %w[SUnreclaim VmallocUsed Percpu].freeze

  def kernel_kib(*names)
    info = File.read("/proc/meminfo")
    names.sum { Integer(info[/^#{_1}:\s*(\d+)/, 1]) }
  end

  # The live objects of each size. The guest's slub_debug makes these counts exact.
  def kmalloc_objects
    File.read("/proc/slabinfo").scan(/^(kmalloc-\d+k?) +(\d+)/).to_h.transform_values(&:to_i)
  end
end

KTAP::Context.include(Memory)
