# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Pushes or pops a frame every few instructions, until it is killed. Two chains of calls take
# turns in the same stack slots, so a stale or half-written frame shows as a call never made.
class Churn
  ONE = [1].freeze

  def run
    left_outer
    right_outer
  end

  def left_outer
    left_middle { left_leaf }
  end

  def left_middle
    yield
  end

  def left_leaf; end

  def right_outer
    ONE.reverse_each { right_middle }
  end

  def right_middle
    right_leaf
  end

  def right_leaf; end
end

churn = Churn.new
$stdout.sync = true
puts "ready"
loop { churn.run }
