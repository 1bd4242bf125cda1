# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "fileutils"
require "io/nonblock"
require "json"
require "tmpdir"
require_relative "../lib/ktap"

# A headless Chromium with one tab, and the pipes that carry its DevTools protocol.
class DevTools
  FLAGS = %w[--headless --disable-gpu --disable-quic --no-first-run --disable-sync
             --disable-background-networking --disable-component-update
             --remote-debugging-pipe].freeze

  # The addresses that the page asked for.
  attr_reader :requests

  def initialize(flags)
    @home = Dir.mktmpdir("rprof-browser")
    (commands, @to), (@from, replies) = Array.new(2) { IO.pipe }
    # Ruby makes its pipes non-blocking, and Chromium takes EAGAIN for the end.
    commands.nonblock = replies.nonblock = false
    @pid = Process.spawn("chromium", *FLAGS, *flags, *("--no-sandbox" if Process.euid.zero?),
                         "--user-data-dir=#{@home}", "about:blank",
                         3 => commands, 4 => replies, %i[out err] => File::NULL,
                         chdir: @home, pgroup: true)
    [commands, replies].each(&:close)
    @id = 0
    attach
  end

  def quit
    Process.kill(:KILL, -@pid)
    Process.wait(@pid)
    FileUtils.rm_rf(@home)
  end

  # Fails on any exception or error message of the page.
  def call(method, **params)
    @to.write JSON.generate({ id: @id += 1, sessionId: @session, method:, params: }.compact), "\0"
    message = receive until message && message["id"] == @id
    raise KTAP::Failure, "#{method}: #{message['error']}" if message["error"]
    raise KTAP::Failure, "the page reports: #{@errors.shift(@errors.size)}" if @errors.any?

    message["result"]
  end

  def navigate(url) = load("Page.navigate", url:)

  private

  def load(method, **params)
    @loaded = false
    call(method, **params)
    receive until @loaded
  end

  def attach
    @errors = []
    @requests = []
    target = call("Target.createTarget", url: "about:blank")["targetId"]
    @session = call("Target.attachToTarget", targetId: target, flatten: true)["sessionId"]
    %w[Page Runtime Log Network].each { |domain| call "#{domain}.enable" }
  end

  def receive
    text = @from.gets("\0", chomp: true) or raise KTAP::Failure, "Chromium has quit"
    JSON.parse(text).tap do |message|
      params = message["params"]
      case message["method"]
      when "Page.loadEventFired" then @loaded = true
      when "Network.requestWillBeSent" then @requests << params["request"]["url"]
      when "Runtime.exceptionThrown" then @errors << params["exceptionDetails"]
      when "Log.entryAdded" then @errors << params["entry"] if params["entry"]["level"] == "error"
      when "Inspector.targetCrashed" then raise KTAP::Failure, "the page has crashed"
      end
    end
  end
end
