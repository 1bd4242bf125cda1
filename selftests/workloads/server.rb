# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Serves made-up requests until it is killed, and says where a string lies that it never reads.
# A line on stdin makes it read that string.
require "erb"
require_relative "processor"

class Server
  PAGE = ERB.new("<% 20.times do |row| %><li><%= row.to_s.rjust(4) %></li><% end %>")
  Refused = Class.new(StandardError)

  attr_reader :motto

  def initialize
    @motto = "never read by Ruby. " * 50_000
  end

  def render
    PAGE.result(binding)
  end

  def total
    (1..200).map { |n| n * 2 }.sum
  end

  def check
    raise Refused, "no such order"
  rescue Refused
    sleep 0.001
  end

  def serve
    loop { 5.times { render && total } && check }
  end
end

# Ruby turns huge pages off for itself. This is prctl(PR_SET_THP_DISABLE, 0), then MADV_HUGEPAGE
# on a heap that is large enough for some.
if ARGV.include?("huge")
  BALLAST = Array.new(4000) { "x" * 1000 }
  syscall(Processor::CALLS[:prctl], 41, 0, 0, 0, 0)
  from, to = File.read("/proc/self/maps").match(/^(\h+)-(\h+) .*\[heap\]/).captures.map(&:hex)
  syscall(Processor::CALLS[:madvise], from, to - from, 14)
end
$stdout.sync = true
server = Server.new
Thread.new { puts server.motto.sum while $stdin.gets }
puts [server.motto].pack("P").unpack1("Q")
server.serve
