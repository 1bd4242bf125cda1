#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# inspect finds the allocator's probe points in every build, and says so where it cannot.
# cost: 2

require "fileutils"
require_relative "../lib/allocs"

def verdicts(*command, env: {})
  child = launch(*command, "-e", "puts; $stdout.flush; $stdin.read", env:).tap(&:gets)
  inspection(child.pid).values_at("alloc", "free")
end

# Debian's Ruby, on a copy of its library in which the block has changed what no run depends on.
def verdicts_when_altered
  library = Dir["/usr/lib/*/libruby-3.1.so.3.1"].first
  File.binwrite(File.basename(library), yield(File.binread(library)))
  verdicts(*Ruby.debian.command, env: { "LD_LIBRARY_PATH" => Dir.pwd })
end

Allocs.rubies(all: true).each do |name, ruby|
  KTAP.test "alloc and free work on #{name}" do
    assert_equal %w[works works], verdicts(*ruby.call.command)
  end
end

# The guest, where flags_test.rb runs the other builds, lacks these instructions.
%w[3.1 3.3].each do |version|
  Allocs.extra_test "alloc and free work on #{version}, built for AVX-512" do
    skip "this processor lacks AVX-512" unless File.read("/proc/cpuinfo").include?("avx512vl")
    assert_equal %w[works works], verdicts(*Ruby.compiled(version, "avx512").command)
  end
end

KTAP.test "an allocator that cannot be found is not said to work" do
  alloc, free = verdicts_when_altered do
    _1.gsub("object allocation during", "object allocation, amid,")
  end

  assert_match(/\Ano: this build's allocator/, alloc)
  assert_match(/\Ano: /, free)
end

KTAP.test "a compactor that cannot be found is named" do
  moved = [0x1e, 0x34].pack("Q2")
  alloc, free = verdicts_when_altered { _1.gsub(moved, [0x1e, 0x14].pack("Q2")) }

  assert_equal "works", alloc
  assert_match(/\Aworks, but .*GC\.compact/, free)
end
