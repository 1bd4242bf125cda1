# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A job of Sidekiq's own.

class ShipmentJob
  include Sidekiq::Job

  def perform(id)
    popular = Item.best_sellers.map(&:first)
    Order.find(id).items.partition { popular.include?(_1.sku) }
  end
end
