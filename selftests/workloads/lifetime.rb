# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The parts of a process's life in which the VM holds odd frames, or none: compiling a file,
# loading an extension, threads and fibers that start and end, and a fork that exits in its block.
File.write("big.rb", Array.new(600) { |n| "def big_#{n}(a) [a].map { |b| b + #{n} } end\n" }.join)
2.times { load "./big.rb" }
require "etc"
$kept = Array.new(30_000) { |n| "kept #{n}" } # rubocop:disable Style/GlobalVars
20.times { Thread.new { Fiber.new { Etc.nprocessors }.resume }.join }
Process.wait(fork { big_1(1) })
