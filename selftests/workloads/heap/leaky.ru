# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The shop with a leak: a subscriber keeps a note of every request, and with it the request.

shop, = Rack::Builder.parse_file(File.expand_path("../shop/config.ru", __dir__))

module Audit
  SEEN = [] # rubocop:disable Style/MutableConstant

  class Visit
    def initialize(request)
      @request = request
    end
  end

  ActiveSupport::Notifications.subscribe("process_action.action_controller") do |event|
    SEEN << Visit.new(event.payload[:request])
  end
end

run shop
