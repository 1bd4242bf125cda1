# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Puma in cluster mode, on a free port of the loopback interface.

# A phased restart rules out preload_app!. Loading the framework here, and the application in each
# worker, saves minutes under emulation.
require "rails"
require "action_controller/railtie"
require "action_view/railtie"
[ActionController::Base, ActionView::Base].each(&:name)

rackup "#{__dir__}/config.ru"
environment "production"
bind "tcp://127.0.0.1:0"
workers 2
threads 2, 2
preload_app! false
worker_timeout 600
worker_boot_timeout 600
worker_shutdown_timeout 600
