# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Does 70, 20 and 10 per cent of its work in three methods, until it is killed. The length of a
# round is random, so that it cannot fall in step with the sampling period, and long, so that
# the loop and the drawing take next to none of the time.
class Shares
  def seventy(unit)
    left = unit * 7
    left -= 1 while left != 0
  end

  def twenty(unit)
    left = unit * 2
    left -= 1 while left != 0
  end

  def ten(unit)
    left = unit * 1
    left -= 1 while left != 0
  end
end

shares = Shares.new
random = Random.new(1)
$stdout.sync = true
puts "ready"
loop do
  unit = random.rand(5000..15_000)
  shares.seventy(unit)
  shares.twenty(unit)
  shares.ten(unit)
end
