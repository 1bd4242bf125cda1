# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Each action spends its time in another way.

class OrdersController < ActionController::Base
  PAGE = 5
  # The back reference keeps Ruby from memoising, so a failing match tries each way to split a word.
  REPEATED_WORD = /\A(\w+\s?)+\1!/

  skip_forgery_protection
  layout "application"

  # In Active Record and Action View.
  def index
    @orders = Order.paid.order(id: :desc).limit(PAGE)
  end

  def show
    @order = Order.find(params[:id])
  end

  # In C: SQLite, Nokogiri and Oj.
  def export
    rows = Item.best_sellers.map { |sku, cents| %(<item sku="#{sku}">#{cents}</item>) }
    feed = Nokogiri::XML("<feed>#{rows.join * 20}</feed>")
    sales = feed.xpath("//item[. > 0]").map { { "sku" => _1["sku"], "cents" => _1.text.to_i } }
    render json: Oj.dump(sales)
  end

  # Quick, unless it is given a note: then there is a costly regexp, and a query for each order.
  def search
    orders = Order.where(customer: params[:customer]).to_a
    orders.select! { suspicious?(_1, params[:note]) } if params[:note]
    render plain: "#{orders.size} orders"
  end

  def invoice
    render plain: InvoiceJob.perform_later(params[:id]).job_id
  end

  def ship
    render plain: ShipmentJob.perform_async(params[:id])
  end

  private

  def suspicious?(order, note) = REPEATED_WORD.match?(note) || order.total > 5000
end
