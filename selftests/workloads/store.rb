# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The server of Documentation/guide.rst: three threads serve orders for ever, with four faults.
module Shop
  class Item
    attr_reader :price

    def initialize(sku, price)
      @sku = sku
      @price = price
    end
  end

  class Cart
    def initialize(region)
      @region = region
      @lines = []
    end

    def add(item, quantity)
      @lines << [item, quantity]
    end

    def total
      @lines.sum { |item, quantity| item.price * quantity }
    end
  end

  class Stock
    def initialize
      @lock = Mutex.new
      @warehouse = IO.pipe
    end

    # One order in twenty waits for a warehouse, and holds the lock meanwhile.
    def reserve(order)
      @lock.synchronize { ask_warehouse if (order % 20).zero? }
    end

    def ask_warehouse
      IO.select(@warehouse.take(1), nil, nil, 0.3)
    end
  end

  class Server
    STOCK = Stock.new

    def serve(order)
      cart = Cart.new(order.even? ? "eu" : "us")
      cart.add(Item.new("sku-#{order}", 5), (order % 14).zero? ? 5000 : 1)
      STOCK.reserve(order)
      discount("none")
      receipt(cart)
    end

    def discount(code)
      Integer(code)
    rescue ArgumentError
      0
    end

    def receipt(cart)
      Array.new(3000) { |line| "#{line}: #{cart.total}" }.join("\n")
    end
  end
end

orders = 0
Array.new(3) do |n|
  Thread.new do
    Thread.current.name = "worker #{n}"
    server = Shop::Server.new
    loop { server.serve(orders += 1) && sleep(0.01) }
  end
end.each(&:join)
