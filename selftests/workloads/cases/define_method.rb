# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Methods made from blocks, lambdas and other methods. Right: the frame is labelled after the
# code that runs ("block in ..."), not the name it was installed under, with that code's line.
require_relative "probe"

class Record
  %i[first second].each do |name|
    define_method(name) { Probe.here }
  end

  def self.field(name)
    define_method(name) do
      Probe.here
    end
  end
  field :title

  def plain
    Probe.here
  end
  define_method(:copied, instance_method(:plain))
  define_method(:from_lambda, -> { Probe.here })
  define_singleton_method(:lookup) { Probe.here }
end

record = Record.new
record.first
record.second
record.title
record.copied
record.from_lambda
Record.lookup
