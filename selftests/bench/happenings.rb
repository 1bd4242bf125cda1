# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: happenings.rb KIND COUNT
# The timed work is COUNT calls, exceptions, GCs or waits, under about ten frames.

require_relative "timed"

# One method for each kind.
class Happenings
  def initialize
    @there, @back = Array.new(2) { IO.pipe }
  end

  def call = nil

  def unused = nil

  def raise_one
    raise ArgumentError, "expected"
  rescue ArgumentError
    nil
  end

  def collect = GC.start(full_mark: false)

  # Two context switches, to and from a process that is not Ruby.
  def wait
    @wait ||= spawn("cat", in: @there[0], out: @back[1])
    @there[1].syswrite("x")
    @back[0].sysread(1)
  end
end

kind = ARGV.fetch(0).to_sym
count = Integer(ARGV.fetch(1))
happenings = Happenings.new
Timed.serve { count.times { happenings.public_send(kind) } }
