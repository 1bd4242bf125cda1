# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A method is redefined thousands of times, each under a new name, path and line, with GC between.
# `here` is called from a few generations; at least two have their code at the same address.
# Right: each sample names the generation running then, never the earlier one at that address.
require_relative "probe"
require "objspace"

def reload(generation)
  Object.send(:remove_const, :App) if defined?(App)
  Object.const_set(:App, Class.new).class_eval(<<~RUBY, "app_#{generation}.rb", generation)
    def handle_#{generation}(probe)
      Probe.here if probe
    end
  RUBY
  App.instance_method("handle_#{generation}")
end

def address(method)
  dump = ObjectSpace.dump(RubyVM::InstructionSequence.of(method))
  dump[/"references":\["(0x\h+)"/, 1] or abort "no address"
end

uses = Hash.new(0)
probed = Hash.new(0)
1.upto(20_000) do |generation|
  at = address(reload(generation))
  # Start a pair only at an address that keeps coming back, so that it is likely to be finished.
  # The allocator may still give it to something else for good, so keep starting more until one is.
  pairs = probed.value?(2) ? 4 : 4 + (generation / 250)
  probe = probed[at] == 1 || (probed[at].zero? && (uses[at] += 1) >= 4 && probed.size < pairs)
  probed[at] += 1 if probe
  App.new.send("handle_#{generation}", probe)
  GC.start if (generation % 25).zero?
  break if generation >= 3000 && probed.value?(2)
end
abort "no address was reused" unless probed.value?(2)
