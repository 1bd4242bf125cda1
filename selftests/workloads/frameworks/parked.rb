# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Parks a thread in each place that the argument's part names, and says "ready" when all sleep.

require "socket"

# Each part is a method.
module Parked
  ARRIVED = Queue.new
  TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

  class << self
    def park
      ARRIVED << Thread.current
      sleep
    end

    # Starts a thread, and waits until it, or one that works for it, is parked.
    def thread(&work)
      Thread.new(&work).abort_on_exception = true
      parked = ARRIVED.pop
      sleep 0.01 until parked.stop?
    end

    def serve(app, *requests)
      require "puma"
      require "puma/configuration"
      require "puma/events"
      require "puma/server"
      log = defined?(Puma::LogWriter) ? nil : Puma::Events.new($stderr, $stderr)
      server = Puma::Server.new(app, log, min_threads: requests.size, max_threads: requests.size)
      server.add_unix_listener("puma.sock")
      server.run
      requests.each { |request| thread { ask(*request) } }
    end

    def ask(line, *headers)
      socket = UNIXSocket.new("puma.sock")
      lines = ["#{line} HTTP/1.0", "Host: test", "Content-Length: 0", *headers, "", ""]
      socket.write(lines.join("\r\n"))
      raise "answered: #{socket.read}"
    end

    def rack
      serve(->(_) { park }, ["GET /cheap?token=secret"], ["GET /", "traceparent: 00-junk"],
            ["POST /users/7", "X-Request-Id: abc", "traceparent: #{TRACEPARENT}"])
    end

    def sinatra
      require "sinatra/base"
      app = Class.new(Sinatra::Base) do
        before("/early/*") { Parked.park }
        get("/users/:id") { Parked.park }
      end
      serve(app, ["GET /users/7", "X-Request-Id: abc"], ["GET /early/7"])
    end

    def rails
      require_relative "stall"
      serve(Stall, ["GET /early"], ["GET /view", "X-Request-Id: view"],
            ["GET /late", "X-Request-Id: late", "traceparent: #{TRACEPARENT}"])
      thread do
        Stall.call(Rack::MockRequest.env_for("/view", "HTTP_X_REQUEST_ID" => "no-puma"))
      end
    end

    def active_job
      require "active_job"
      require "active_record"
      ActiveJob::Base.logger = nil
      ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
      Object.const_set(:AuditJob, Class.new(ActiveJob::Base)).define_method(:perform) do
        ActiveRecord::Base.connection.raw_connection.create_function("park", 1) { Parked.park }
        ActiveRecord::Base.connection.select_all("SELECT park('secret') /* user:7 */")
      end
      thread { AuditJob.new.tap { _1.job_id = "job-1" }.perform_now }
    end

    def minitest
      require "minitest"
      Object.const_set(:CartTest, Class.new(Minitest::Test)).define_method(:test_sum) do
        # Each of these leaves a frame that no backtrace shows.
        [1].each_with_index.map { [2].each_with_object([]) { Parked.park } }
      end
      thread { CartTest.new("test_sum").run }
    end

    def rspec
      require "rspec/core"
      group = RSpec.describe("A cart") { it("adds up") { Parked.park } }
      thread { group.run }
    end

    def opentelemetry
      require_relative "telemetry"
      thread { OpenTelemetry.enter(:fiber, "\x01" * 16, "\xab" * 8) && park }
      thread { OpenTelemetry.enter(:thread, "\x02" * 16, "\xcd" * 8) && park }
      thread { OpenTelemetry.enter(:fiber, "\0" * 16, "\0" * 8) && park }
      serve(->(_) { OpenTelemetry.enter(:fiber, "\x03" * 16, "\xef" * 8) && park },
            ["GET /traced", "traceparent: #{TRACEPARENT}"])
    end

    def future
      require "minitest"
      Minitest.send(:remove_const, :VERSION)
      Minitest.const_set(:VERSION, "50.1")
      minitest
    end
  end
end

Parked.public_send(ARGV.fetch(0))
$stdout.syswrite("ready\n")
sleep
