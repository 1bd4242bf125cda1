# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The requests that the application is sent. Tests load this too, so it needs no gem.

module Traffic
  # Each request, and a text in its answer.
  PAGES = { "GET /orders" => "Customer 13", "GET /orders/7" => "of SKU-",
            "GET /orders/export" => '"sku":"SKU-',
            "GET /orders/search?customer=Customer+3" => "7 orders" }.freeze
  JOBS = { "POST /orders/7/invoice" => /\h{12}\z/, "POST /orders/7/ship" => /\h{24}\z/ }.freeze
  SLOW = { "GET /orders/search?customer=Customer+3&note=indistinguishable" => " orders" }.freeze
  ALL = PAGES.merge(JOBS, SLOW).freeze

  def self.right?(request, status, body) = status == 200 && body[ALL.fetch(request)]

  # Serves a request in this process, through Rack.
  def self.serve(request)
    verb, path = request.split
    status, _, body = Rails.application.call(Rack::MockRequest.env_for(path, method: verb))
    text = body.enum_for(:each).to_a.join
    body.close
    raise "#{request}: #{status} #{text}" unless right?(request, status, text)
  end
end
