# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A Rails application for parked.rb, whose requests stop before routing, in a view, or after it.

require "logger"
require "rails"
require "action_controller/railtie"

# The outermost middleware.
Gate = Struct.new(:app) do
  def call(env)
    Parked.park if env["PATH_INFO"] == "/early"
    app.call(env).tap { Parked.park if _1.first == 200 }
  end
end

# Configured in place, since there is no config directory.
class Stall < Rails::Application
  config.root = Dir.pwd
  config.eager_load = false
  config.cache_classes = true
  config.secret_key_base = "a test application has no secrets"
  config.logger = Logger.new($stderr, level: :error)
  config.hosts.clear
  config.middleware.insert_before 0, Gate
  routes.append { %w[view late].each { get _1, to: "stalls##{_1}" } }
end

Stall.initialize!

# Its two actions.
class StallsController < ActionController::Base
  def view = render(inline: "<% Parked.park %>")

  def late = head(:ok)
end
