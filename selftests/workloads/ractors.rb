# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# For each line "SHAPE RACTORS OBJECTS" of stdin, has that many Ractors make that many objects of
# the shape's own classes between them, and answers with an empty line.

Warning[:experimental] = false

Racer = Class.new
Baton = Class.new
Guest = Class.new
Mayfly = Class.new
# From Ruby 3.2, each of these takes another size of slot.
Small = Struct.new(:a)
Medium = Struct.new(*:a..:f)
Large = Struct.new(*:a..:o)

# The ways in which Ractors share a machine.
module Shapes
  module_function

  def make(type, count)
    type.allocate while (count -= 1) >= 0
  end

  def await(ractors)
    ractors.each { |ractor| ractor.respond_to?(:join) ? ractor.join : ractor.take }
  end

  def parallel(ractors, each)
    await(Array.new(ractors) { Ractor.new(each) { |count| Shapes.make(Racer, count) } })
  end

  def sizes(ractors, each)
    await(Array.new(ractors) do
      Ractor.new(each / 3) do |left|
        Small.allocate && Medium.allocate && Large.allocate while (left -= 1) >= 0
      end
    end)
  end

  # Each waits for the one before, far more often than a page runs out. From Ruby 3.3 they take
  # turns on one native thread, which the kernel does not see.
  def relay(ractors, each)
    ring = Array.new(ractors) do
      Ractor.new(each / 250) do |laps|
        neighbour = Ractor.receive
        laps.times { Ractor.receive && Shapes.make(Baton, 250).then { neighbour << true } }
      rescue Ractor::ClosedError
        nil
      end
    end
    ring.zip(ring.rotate) { |ractor, neighbour| ractor << neighbour }
    ring.first << true
    await(ring)
  end

  # Most of these threads never cause a refill.
  def threads(ractors, each)
    await(Array.new(ractors) do
      Ractor.new(each / 250) { |count| count.times { Thread.new { Shapes.make(Guest, 250) }.join } }
    end)
  end

  def brief(ractors, each)
    ractors.times { await([Ractor.new(each) { |count| Shapes.make(Mayfly, count) }]) }
  end
end

$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  shape, ractors, objects = line.split
  Shapes.public_send(shape, ractors.to_i, objects.to_i / ractors.to_i)
  puts
end
