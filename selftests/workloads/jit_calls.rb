# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Small methods that call each other for ever, so that under a JIT the innermost frame's pc is
# often what another method left in its slot. Each method has a file and lines of its own.

BODY = "n = (n * 3) + 1\nn = (n ^ 5) & 0xffff\n"
CALLS = { "outer" => "n = left(n)\nn = right(n)\n", "left" => "n = leaf(n)\n",
          "right" => "n = twig(n)\n", "leaf" => "", "twig" => "" }.freeze

CALLS.each_with_index do |(name, calls), index|
  Object.class_eval("def #{name}(n)\n#{BODY}#{calls}n\nend", "#{name}.rb", (index + 1) * 100)
end

abort "YJIT is off" unless RubyVM::YJIT.enabled?
100.times { |n| outer(n) }
$stdout.sync = true
puts "ready"
loop { 1000.times { |n| outer(n) } }
