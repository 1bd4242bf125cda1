# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A small Rails application: one controller, with a page and a query.

# Configured in place, since there is no config directory.
class Shop < Rails::Application
  config.load_defaults 6.1
  config.root = Dir.pwd
  config.eager_load = false
  config.cache_classes = true
  config.secret_key_base = "a test application has no secrets"
  config.logger = Logger.new($stderr, level: :error)
  config.hosts.clear
  routes.append do
    root "books#index"
    get "books/:id", to: "books#show"
  end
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

  # An inline template is compiled for each request. This defines no code, so its memory is steady.
  def show
    render json: { title: title_of(params[:id]), shelf: Array.new(20) { title_of(_1) } }
  end

  def title_of(id)
    "volume_#{Integer(id)}".titleize
  rescue ArgumentError
    "Untitled"
  end
end

run Shop
