# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Debian's Rails with the shop loaded and one page served, on any Ruby; then as holders.rb.

require "logger"

ENV["RAILS_ENV"] = "production"

HOME = "/usr/share/rubygems-integration/all/gems"
GEMS = "action*,activesupport,builder,concurrent-ruby,erubi,i18n,method_source,rack,rack-test," \
       "railties,thor,tzinfo,zeitwerk"

unless RbConfig.ruby.start_with?("/usr/bin/")
  $LOAD_PATH.concat Dir["#{HOME}/{#{GEMS}}-[0-9]*/lib{,/concurrent-ruby}"]
  # It needs Nokogiri, which is built for Debian's Ruby only.
  $LOADED_FEATURES << "rails-html-sanitizer.rb"
end

require "rails"
require "action_controller/railtie"
require "action_view/railtie"

config = File.expand_path("../shop/config.ru", __dir__)
status, = Rack::Builder.parse_file(config).first.call(Rack::MockRequest.env_for("/"))
abort "the shop answered with #{status}" unless status == 200

require_relative "holders"
