# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs workloads/shop: Rails on Puma in cluster mode.

require "socket"
require_relative "targets"

# Mixed into every test.
module Shop
  WORKERS = 2
  # Ticks keep to the wall clock, so at the usual rate they would take most of a slow guest.
  EVERY_EVENT = %W[--native -F 11 -e cpu -e wall -e gc -e raise -e alloc -e free
                   -e method:BooksController#title_of --if id=="none" --capture id=id
                   -e uprobe:rb_thread_io_blocking_region --slower-than 1us
                   -e #{Processor.kprobe('accept4')} -e kprobe:tcp_sendmsg --slower-than 1us].freeze

  # Returns the master and its port, once the workers have booted.
  def start_shop
    need_module
    puma = launch(Fixtures.program("puma"), "-C", workload("shop/puma"))
    port = logged(puma, %r{Listening on http://127\.0\.0\.1:(\d+)}).first
    booted(puma, WORKERS)
    [puma, Integer(port)]
  end

  # Reads Puma's log until the pattern has matched `count` times in all, and returns the matches.
  def logged(puma, pattern, count = 1)
    @log ||= +""
    @log << puma.gets << "\n" while @log.scan(pattern).size < count
    @log.scan(pattern).flatten
  end

  def booted(puma, count) = logged(puma, /\(PID: (\d+)\) booted/, count).map(&:to_i)

  # Three requests at once, of which one raises. Returns what went wrong with each, or nil.
  def ask_for_books(port)
    ["none", 7, 42].map { |id| Thread.new { ask_for_book(port, id) } }.map(&:value)
  end

  private

  def ask_for_book(port, id)
    answer = TCPSocket.open("127.0.0.1", port) do |socket|
      socket.write("GET /books/#{id} HTTP/1.1\r\nHost: shop\r\nConnection: close\r\n\r\n")
      socket.read
    end
    title = id == "none" ? "Untitled" : "Volume #{id}"
    answer[0, 200] unless answer.match?(%r{\AHTTP/1.1 200 .*"title":"#{title}".*"Volume 19"\]\}}m)
  rescue SystemCallError, IOError => e
    e.inspect
  end
end

KTAP::Context.include(Shop)
