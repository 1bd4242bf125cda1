# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Changes containers at random, and tells what Ruby itself finds in them.

require "json"
require_relative "commands"
require_relative "containers"

# More commands.
module Commands
  Box = Struct.new(:kind, :span, :container)
  # What was there before the containers is no part of one.
  OUTSIDE = {}.compare_by_identity
  Fiber.new { nil }.resume # Only now has the main fiber an object.
  GC.start
  ObjectSpace.each_object { |old| OUTSIDE[old] = true }
  BOXES = Containers::KINDS.flat_map do |kind, (make, _)|
    (Containers::SPANS * 2).map { |span| Box.new(kind, Containers.span = span, make.call) }
  end
  TO_S = Kernel.instance_method(:to_s)

  class << self
    # No GC follows, so what has been taken out is still in its slot of the heap.
    def change(times)
      GC.disable
      BOXES.each do |box|
        Containers.span = box.span
        changes = Containers::KINDS.fetch(box.kind).last
        Integer(times).times { Containers.pick(changes).call(box.container) }
      end
      "done"
    end

    # Each container's kind and address, the references of all their parts, and what is no part.
    def references
      graph = {}
      boxes = BOXES.map { |box| [box.kind, explore(box.container, graph)] }
      JSON.generate([boxes, graph, OUTSIDE.keys.map { |old| place_of(old) }])
    end

    def survivors
      collect
      ObjectSpace.each_object(Item).map { |item| place_of(item) }.join(" ")
    end

    def collect
      GC.enable
      GC.start
      GC.disable
      "done"
    end

    # Leaves the heap as the GC does between two requests of a server.
    def collect_as(way)
      GC.enable
      case way
      when "minor" then GC.start(full_mark: false)
      when "unswept" then GC.start(immediate_sweep: false)
      when "half-marked" then GC.start(immediate_mark: false)
      when "compacted" then GC.compact
      end
      "done"
    end

    def item_class
      place_of(Item)
    end

    private

    def place_of(object)
      text = internal?(object) ? object.inspect : TO_S.bind(object).call
      "0x#{text.scan(/0x0*(\h+)/).last.first}"
    end

    def internal?(object)
      ObjectSpace::InternalObjectWrapper === object # rubocop:disable Style/CaseEquality
    end

    def explore(object, graph)
      place_of(object).tap do |place|
        next if graph.key?(place)

        graph[place] = nil
        graph[place] = ObjectSpace.reachable_objects_from(object).map do |other|
          OUTSIDE.key?(other) ? place_of(other) : explore(other, graph)
        end
      end
    end
  end
end

Commands.serve
