#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprofctl top, from a running Ruby to a terminal and to a pipe.
# kernels: 6.12
# addresses: fixed
# cost: 20

require "io/console"
require "pty"
require_relative "../lib/harness"

def spinner
  need_module
  script = "def spin = loop {}; puts; $stdout.flush; spin"
  launch(*Ruby.debian.command("-e", script)).tap(&:gets)
end

KTAP.test "a terminal shows the hot method, and q ends the session" do
  PTY.spawn({ "TERM" => "xterm" }, Paths::RPROFCTL, "top", "-p#{spinner.pid}") do |out, keys, pid|
    assert out.gets("Object#spin"), "the method is never shown"
    assert !keys.echo?, "top has not taken the terminal"
    keys.write("q")
    assert out.gets("during all"), "no table is left behind"
    assert out.gets("Object#spin") && keys.echo?, "the terminal is not restored"
    assert_equal 0, Process.wait2(pid).last.exitstatus
  end
  assert_equal [[], []], [sessions, Dir.children(".")]
end

KTAP.test "a pipe gets plain tables until Ctrl-C" do
  top = launch(Paths::RPROFCTL, "top", "-p", spinner.pid, "--lines")
  nil until top.gets.include?("Object#spin (-e:1)")
  Process.kill(:INT, -top.pid)
  result = top.finish
  assert_match(/^cpu: .* during all .*Object#spin/m, result.out)
  assert_equal [nil, 0], [result.out[/\e/], result.status]
end
