# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The process rewrites its command line and thread names, as servers do, so nothing says "ruby".
# Right: it is still recognised as Ruby, and paths stay those of the script, not the new title.
require_relative "probe"

def serve
  Probe.here
end

serve
$0 = "server worker[0] (shop) #{'-' * 200}"
serve
Process.setproctitle("jobs 2 of 5 busy")
File.write("/proc/self/comm", "a) b (c")
serve
Thread.new do
  Thread.current.name = "pool 1"
  serve
end.join
