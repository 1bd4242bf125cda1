#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Sampled alloc counts the objects of any number of Ractors, however they share the CPUs.
# cost: 20
# kernels: 6.12

require_relative "../lib/allocs"

PERIOD = 64
# The shape, its Ractors, and the objects of each of its classes; see workloads/ractors.rb.
# Lots between sizes of slot add noise, and so does a Ractor that ends in mid-period.
SHAPES = [
  ["parallel", 8, { "Racer" => 120_000 }, 0.025],
  ["relay", 5, { "Baton" => 40_000 }, 0.03],
  ["threads", 3, { "Guest" => 30_000 }, 0.03],
  ["brief", 40, { "Mayfly" => 40_000 }, 0.04],
  ["sizes", 3, { "Small" => 60_000, "Medium" => 60_000, "Large" => 60_000 }, 0.3]
].freeze

def weights_by_class
  innermost_frames.each_with_object(Hash.new(0)) do |(frames, weight), sums|
    sums[frames.last.delete("[]")] += weight
  end
end

def assert_counts(ruby, period, shapes)
  child = start_workload("ractors", ruby)
  start_session "-e", "alloc", "-c", period, "-p", child.pid
  shapes.each do |shape, ractors, objects|
    child.puts "#{shape} #{ractors} #{objects.values.sum}"
    assert_equal "", child.gets
  end
  rprofctl! "stop"

  found = weights_by_class
  note found.slice(*shapes.flat_map { _1[2].keys }).to_s
  shapes.each do |shape, _, objects, noise|
    objects.each { |name, sum| assert_near sum, found[name], noise * sum, "#{shape}, #{name}" }
  end
end

# Ruby 3.1 gives each thread a native one, and 4.0 moves those of Ractors between native ones.
Ruby.versions(%w[4.0], %w[3.1 3.2 3.3 3.4]).each do |version|
  KTAP.test "the weights add up to the objects of many Ractors on #{version}" do
    shapes = Allocs::ALL ? SHAPES : SHAPES.first(2)
    # These two deadlock on threads in Ractors in every other run, with no profiler at all.
    shapes = shapes.reject { _1.first == "threads" } if %w[3.3 3.4].include?(version)
    assert_counts Ruby.stripped(version), PERIOD, shapes
  end
end

Allocs.extra_test "a small -c picks one of each N in each Ractor" do
  assert_counts Ruby.stripped("3.4"), 10, [["parallel", 4, { "Racer" => 20_000 }, 0.002]]
end
