# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A small Rails application: one route, one controller and one template.

# Configured in place, since there is no config directory.
class Shop < Rails::Application
  config.load_defaults 6.1
  config.root = Dir.pwd
  config.eager_load = false
  config.cache_classes = true
  config.secret_key_base = "a test application has no secrets"
  config.logger = Logger.new($stderr, level: :error)
  config.hosts.clear
  routes.append { root "books#index" }
end

Shop.initialize!

# Renders a page from a template.
class BooksController < ActionController::Base
  PAGE = "<% @books.each do |book| %><%= tag.li(book.titleize) %><% end %>"
  # The process says so when it has served this many requests.
  BUSY = 20
  SERVED = Concurrent::AtomicFixnum.new

  def index
    $stdout.syswrite("#{Process.pid} is busy\n") if SERVED.increment == BUSY
    @books = Array.new(20) { |number| "volume_#{number}" }
    render inline: PAGE
  end
end

run Shop
