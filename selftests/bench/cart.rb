# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: cart.rb KIND COUNT
# The timed work is COUNT calls of a Ruby method, which with KIND "rotate" calls a C function.

require_relative "timed"

# What the filters of filters.rb look at.
class Cart
  # Its variable is the last term.
  class Item
    def initialize
      @sku = nil
    end
  end

  def initialize
    @lines = [1, 2]
    @region = +"eu"
  end

  def add(item, quantity) = item && quantity

  def rotate(item, quantity) = item && @lines.rotate!(quantity)
end

kind = ARGV.fetch(0).to_sym
count = Integer(ARGV.fetch(1))
cart = Cart.new
item = Cart::Item.new
Timed.serve { count.times { cart.public_send(kind, item, 101) } }
