# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# One line of an order.

class Item < ActiveRecord::Base
  belongs_to :order

  # SQLite reads and sorts the whole table for this.
  def self.best_sellers
    group(:sku).order(Arel.sql("2 DESC")).limit(5).pluck(:sku, Arel.sql("sum(quantity * cents)"))
  end
end
