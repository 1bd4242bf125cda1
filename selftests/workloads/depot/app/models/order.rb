# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What a customer has bought.

class Order < ActiveRecord::Base
  has_many :items

  scope :paid, -> { where(status: "paid") }

  def total = items.sum { |item| item.quantity * item.cents }
end
