#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprof-report --top: on a real terminal, which tmux provides, and into a pipe.
# cost: 4

require "shellwords"
require_relative "helper"

def tmux(*args) = execute!("tmux", "-u", "-S", "tmux.sock", "-f", "/dev/null", *args).out

def press(*keys) = tmux("send-keys", *keys)

def screen(*options) = tmux("capture-pane", "-p", *options)

def see(pattern)
  wait_until("the screen shows #{pattern.inspect}", every: 0.05) { screen.match?(pattern) }
rescue KTAP::Failure
  note screen
  raise
end

# The shell stays, and says in what state top left the terminal.
def start_top(env = "")
  File.mkfifo("feed")
  script = "trap : INT; stty -g >modes; #{env} #{Paths::REPORT.shellescape} --top <feed; " \
           'echo "status $? $(stty -g | cmp - modes && echo restored)"; read -r _'
  tmux "new-session", "-d", "-x", "90", "-y", "40", "sh", "-c", script
  defer { tmux "kill-server" }
  feed = Feed.new.tap { _1.pipe = File.open("feed", "wb") }
  defer { feed.pipe.close }
  two_processes(feed).sync(SECOND).tap { see(/100 samples/) }
end

def two_processes(capture)
  capture.record(:start, 0, 1).record(:process, 2, "worker", "3.4.1")
  capture.sample(%w[main hot], count: 60, thread: [1, 10, "first"])
  capture.sample(%w[main warm], count: 30, thread: [2, 20, "second"])
  capture.sample(%w[main 計算], count: 10, thread: [2, 21, "\e[2Jthird"])
end

KTAP.test "keys sort, and pick a process, a thread or an event" do
  feed = start_top
  see(/by self, of all processes\n\n.*method.*\n +60.0% .* hot .*\n +30.0% .* warm /)
  press "s"
  see(/by total.*\n\n.*\n +0.0% .* main /)
  press "p", "p"
  see(/40 samples.*\n.*pid 2: worker\n\n.*\n.* main .*\n +75.0% .* warm /)
  press "T"
  see(/10 samples.*\n.*pid 2, tid 21, "\\x1B\[2Jthird"\n\n.*\n.* 計算 /)
  feed.sample(%w[raiser], event: "raise").notice("arrived").sync(SECOND)
  see(/arrived/)
  press "P", "P", "e"
  see(/raise: 1 exception.*\n.*all processes\n.*\n.*\n.* raiser /)
end

KTAP.test "g groups by request, and goes back" do
  feed = start_top
  feed.context(1, "Orders#index").sample(%w[main hot], count: 300).sync(SECOND)
  see(/400 samples/)
  press "g"
  see(/ group\n +75.0% .* request="Orders#index"\n +25.0% .* request=nil\n\n/)
  press "g"
  see(/ path\n +90.0% .* hot /)
end

KTAP.test "the table follows the last seconds, unless it is paused or shows all" do
  feed = start_top
  press "Space"
  see(/PAUSED/)
  feed.sample(%w[later], time: 20 * SECOND).notice("news").sync(20 * SECOND)
  see(/100 samples.*\n.*\nnote: news/)
  press "Space"
  see(/1 sample, .* the last 10.00 s\n.*\n.*\n.*\n.* later .*\n\n/)
  press "a"
  see(/101 samples.* all 20.00 s/)
  press "r"
  see(/no samples/)
end

KTAP.test "it follows a resize, down to one cell and back" do
  start_top
  tmux "resize-window", "-x", "30", "-y", "6"
  see(/\Acpu: 100 samples, 1.00 s in al\n(.*\n){3} +60.0%.*\nq quit.*\n\z/)
  press "Down"
  see(/\n +30.0%.*\nq quit/)
  tmux "resize-window", "-x", "1", "-y", "1"
  see(/\A.?\n\z/)
  tmux "resize-window", "-x", "100", "-y", "20"
  see(/ hot +app.rb\n(.*\n){14}q quit.*r reset\n\z/)
end

{ "q" => ->(_) { press "q" }, "Ctrl-C" => ->(_) { press "C-c" },
  "the capture's end" => ->(feed) { feed.close } }.each do |cause, ending|
  KTAP.test "#{cause} restores the terminal, and leaves the last table" do
    instance_exec(start_top, &ending)
    see(/\Acpu: 100 samples.* hot .*^status 0 restored/m)
    assert_equal "0 1\n", tmux("display", "-p", "\#{alternate_on} \#{cursor_flag}")
  end
end

{ "NO_COLOR=" => true, "NO_COLOR=1" => false }.each do |env, coloured|
  KTAP.test "with #{env} a note is #{coloured ? 'coloured' : 'plain'}" do
    start_top(env).notice("news").sync(SECOND)
    see(/note: news/)
    assert_equal coloured, screen("-e").include?("\e[33m")
  end
end

KTAP.test "a pipe gets a plain table each second, and the whole at the end" do
  feed = Feed.new
  child = feed.open { |input| launch(Paths::REPORT, "--top", in: input) }
  two_processes(feed).sync(SECOND / 2).sync(SECOND)
  assert_match(/\Acpu: 100 samples, 1.00 s in all; during the last 1.00 s$/, child.gets)
  feed.sample(%w[later], time: 20 * SECOND).lost(2).sync(20 * SECOND).close
  result = child.finish
  assert_equal ["1 sample", "101 samples"], result.out.scan(/^cpu: (.*?),.*lost 2 /).flatten
  assert_equal [[], "", 0], [result.out.delete("\n").scan(CONTROLS), result.err, result.status]
end
