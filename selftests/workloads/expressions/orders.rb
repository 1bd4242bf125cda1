# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# For each line on stdin, places the same 120 orders in a forked child and then in the parent.

Item = Class.new do
  def initialize(number)
    @sku = "sku-#{number}" if number.even?
    @price = number / 4.0
  end
end

class Cart
  def initialize(region)
    @region = region
  end

  def add(item, quantity, options = { gift: quantity % 5 == 1 }, note: options[:note])
    [item, note].rotate!(quantity)
    wrap(quantity, options)
    Process.getpgid(0)
    raise(quantity.odd? ? KeyError : EOFError, "order #{quantity}") if quantity % 3 == 1
  rescue KeyError, EOFError
    nil
  end

  def wrap(quantity, options)
    tie(quantity) && options
  end

  def tie(quantity)
    quantity
  end
end

def rush(ticket)
  Thread.current[:ticket] = ticket
  Thread.current.instance_variable_set(:@ticket, -ticket)
  yield
end

def place_orders
  carts = %w[eu eu us].map { |region| Cart.new(region) }
  (1..120).each do |number|
    GC.start if number == 110
    order = -> { carts[number % 3].add(Item.new(number), number) }
    (number % 40).zero? ? rush(number, &order) : order.call
  end
end

$stdout.sync = true
puts "ready"
while $stdin.gets
  Process.wait(fork { place_orders })
  place_orders
  puts "done"
end
