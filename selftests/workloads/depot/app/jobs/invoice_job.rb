# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A job that reaches Sidekiq through Active Job.

class InvoiceJob < ActiveJob::Base
  def perform(id)
    order = Order.find(id)
    Oj.dump([order.customer, order.total, Item.best_sellers])
  end
end
