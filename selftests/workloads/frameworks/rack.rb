# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A bare Rack application on Puma, at puma.sock. A request says in a header what it is to be called.
# One for /park sleeps until a line comes on stdin.

require "puma"
require "puma/configuration"
require "puma/events"
require "puma/server"
require_relative "diary"

app = lambda do |env|
  Diary.span(env["HTTP_X_NAME"], 0.015, env["HTTP_X_REQUEST_ID"]) do
    if env["PATH_INFO"] == "/park"
      $stdout.syswrite("parked\n")
      $stdin.gets
    end
  end
  [200, {}, ["done"]]
end

server = Puma::Server.new(app, Puma::Events.new($stderr, $stderr), min_threads: 2, max_threads: 2)
server.add_unix_listener("puma.sock")
thread = server.run
$stdout.syswrite("ready\n")
thread.join
