# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Built-in methods (each, map, sort_by, send, public_send, new) between Ruby frames.
# Right: each one Ruby reports appears by name and in order; `send` leaves no frame.
require_relative "probe"

class Job
  def initialize
    Probe.here
  end
end

def leaf
  Probe.here
end

def chain
  [1].each do
    [2].map do
      [3].sort_by do |n|
        send(:leaf)
        n
      end
    end
  end
end

chain
Job.new
Job.public_send(:new)
{ key: 1 }.each_pair { "a".gsub(/a/) { leaf } }
1.times { tap { leaf } }
