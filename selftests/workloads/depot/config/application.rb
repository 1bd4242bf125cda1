# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A small Rails 7.2 application, set up for production. Its database is in the working directory.

ENV["RAILS_ENV"] = "production"
# Once an idle connection is dropped, later forks do other work than earlier ones.
ENV["DATABASE_URL"] = "sqlite3:#{File.expand_path('depot.sqlite3')}?timeout=60000&idle_timeout=0"

require_relative "boot"
require "rails"
require "action_controller/railtie"
require "action_view/railtie"
require "active_job/railtie"
require "active_record/railtie"
require "nokogiri"
require "oj"
require "sidekiq"
require_relative "../lib/journal"

module Depot
  class Application < Rails::Application
    config.load_defaults 7.2
    config.root = File.dirname(__dir__)
    config.enable_reloading = false
    # The first requests load what is used, which is far less.
    config.eager_load = false
    # It is turned on later, in a fork.
    config.yjit = false
    config.secret_key_base = "a test application has no secrets"
    config.logger = ActiveSupport::Logger.new($stderr)
    config.log_level = :error
    config.cache_store = :null_store
    config.public_file_server.enabled = false
    config.active_job.queue_adapter = :sidekiq
    config.middleware.insert_before 0, Journal::Requests

    routes.append do
      resources :orders, only: %i[index show] do
        get :export, :search, on: :collection
        post :invoice, :ship, on: :member
      end
    end
  end
end

Rails.application.initialize!
require_relative "../db/seeds"
