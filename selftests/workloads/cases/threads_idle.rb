# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Three threads sleep while one burns CPU and the main thread waits for them. Right: a wall-clock
# profile has each idle stack under its own tid; a CPU profile gives them next to no samples.
require_relative "probe"

def poll_queue
  Probe.wait_here
end

def heartbeat
  Probe.wait_here
end

def reap_connections
  [1].each { Probe.wait_here }
end

def busy
  Probe.here
end

threads = [Thread.new { poll_queue }, Thread.new { heartbeat }, Thread.new { reap_connections }]
Thread.pass until threads.all?(&:stop?)
threads << Thread.new { busy }
threads.each(&:join)
