# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the shop with a leak under Puma, for Documentation/guide.rst.

require "socket"
require_relative "heaps"

# Mixed into every test.
module LeakyShop
  CONFIG = "#{Paths::WORKLOADS}/shop/puma.rb".freeze
  RACKUP = "#{Paths::WORKLOADS}/heap/leaky.ru".freeze

  # Returns the worker's pid.
  def open_shop
    need_ptrace
    puma = launch(Fixtures.program("puma"), "-C", CONFIG, "-w", 1, RACKUP)
    log = +""
    log << puma.gets << "\n" until log.match?(/\(PID: \d+\) booted/)
    @port = Integer(log[/127\.0\.0\.1:(\d+)/, 1])
    Integer(log[/\(PID: (\d+)\) booted/, 1])
  end

  def visit_shop(times)
    times.times do
      TCPSocket.open("127.0.0.1", @port) do |socket|
        socket.write("GET / HTTP/1.0\r\n\r\n")
        assert_match(/\AHTTP\S+ 200/, socket.read)
      end
    end
  end

  def assert_leak_found(summary, why, visits)
    assert_match(/ holder +path\n +[\d,]+  0x\h+ +Audit::SEEN: Array of #{visits}\n/, summary)
    assert_equal visits, row_of(summary, "Audit::Visit")[0]
    assert_match(/\A#{visits} of #{visits} held like this:\nAudit::SEEN → \[0\]\n/, why)
  end
end

KTAP::Context.include(LeakyShop)
