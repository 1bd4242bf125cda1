# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Keeps a workload idle, and does to its heap what a test asks for on stdin.

require "objspace"

module Commands
  Entry = Struct.new(:text)
  Ballast = Struct.new(:text)
  Garbage = Class.new
  Survivor = Class.new
  KEPT = [] # rubocop:disable Style/MutableConstant

  class << self
    def serve
      $stdout.sync = true
      GC.start
      puts "ready"
      while (line = $stdin.gets)
        puts public_send(*line.split)
      end
    end

    # With no GC afterwards, so that all of it stays true.
    def dump_all(path)
      GC.start
      GC.disable
      dump_only(path)
    end

    def dump_only(path)
      File.open(path, "w") { |file| ObjectSpace.dump_all(output: file) }
      "done"
    end

    def address(constant)
      address_of(Object.const_get(constant))
    end

    # Two objects for each: an Entry and its String.
    def keep(count)
      Integer(count).times { KEPT << Entry.new("entry #{KEPT.size}") }
      KEPT.size
    end

    def forget
      KEPT.clear
      collect
    end

    def weigh(mebibytes)
      KEPT << Ballast.new("x" * (Integer(mebibytes) << 20))
      "done"
    end

    # Leaves garbage between survivors, in pages that the GC has yet to sweep. Gives some addresses.
    def unswept
      pairs = Array.new(50_000) { [Survivor.new, Garbage.new] }
      addresses = pairs.each_slice(5000).map { |slice| address_of(slice[0][1]) }.join(" ")
      KEPT << pairs.each(&:pop)
      GC.start(immediate_sweep: false)
      addresses
    end

    # Sends the main Ractor garbage and survivors, of which it receives the garbage.
    def post
      GC.disable
      [Garbage, Survivor].each { |kind| 100.times { Ractor.current.send(kind.new.freeze) } }
      100.times { Ractor.receive }
      "done"
    end

    # Compiled code checks for an object's class, and so keeps that class, and what it holds.
    def compile
      Thread.new do
        kind = Class.new { const_set(:HELD, Survivor.new) }
        100.times { receive(kind.new) }
      end.join
      100.times { receive(nil) }
      3.times { GC.start }
      ObjectSpace.each_object(Survivor).count
    end

    def receive(object)
      object.frozen?
    end

    def collect
      GC.start
      "done"
    end

    def compact
      GC.compact
      "done"
    end

    # Replaces what it keeps, for ever, on some threads.
    def churn
      fresh = -> { Entry.new({ list: Array.new(rand(50)) { "x" * rand(99) } }) }
      3.times { Thread.new { loop { KEPT[rand(KEPT.size)] = fresh.call } } }
      "busy"
    end

    def collect_often
      Thread.new { loop { GC.start || sleep(0.001) } }
      "busy"
    end

    def trap_signal
      trap(:USR1) { puts "signalled" }
      "trapped"
    end

    private

    def address_of(object)
      ObjectSpace.dump(object)[/0x\h+/]
    end
  end
end

Commands.serve if $PROGRAM_NAME == __FILE__
