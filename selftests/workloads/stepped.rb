# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Warms up, stops itself for its tracer, and goes on calling. Each line makes at most one call,
# and its comment names the callee. Calls of every kind take turns in the same stack slots.
class Stepped
  ONE = [1].freeze

  def run
    plain # -> Stepped#plain
    yielding # -> Stepped#yielding
    through_c # -> Stepped#through_c
    other_c # -> Stepped#other_c
    early(1, 2) # -> Stepped#early
    escaping # -> Stepped#escaping
    defined # -> block in <class:Stepped>
    Stepped.single # -> Stepped.single
  end

  def plain
    leaf # -> Stepped#leaf
  end

  def yielding
    around do # -> Stepped#around
      leaf # -> Stepped#leaf
    end
  end

  def around
    yield # -> block in Stepped#yielding
  end

  def through_c
    ONE.reverse_each do # -> Array#reverse_each -> block in Stepped#through_c
      other_leaf # -> Stepped#other_leaf
    end
  end

  def other_c
    ONE.assoc(0) # -> Array#assoc
    ONE.rassoc(0) # -> Array#rassoc
  end

  def early(first, second)
    third = first
    return other_leaf if third # -> Stepped#other_leaf

    second
  end

  def escaping
    keep do # -> Stepped#keep
      leaf # -> Stepped#leaf
    end
  end

  def keep(&block)
    @kept = block
    yield # -> block in Stepped#escaping
  end

  define_method(:defined) do
    other_leaf # -> Stepped#other_leaf
  end

  def self.single
    ONE.assoc(1) # -> Array#assoc
  end

  def leaf; end

  def other_leaf; end
end

GC.disable
stepped = Stepped.new
turns = 0
while turns += 1
  stepped.run # -> Stepped#run
  Process.kill(:STOP, Process.pid) if turns == 200 # -> Process.kill
end
