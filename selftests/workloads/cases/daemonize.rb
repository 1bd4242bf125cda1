# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A child calls Process.daemon: new pid, no terminal, its parent gone. The first process waits on
# a pipe until the daemon ends. Right: samples before and after, each under its own pid.
require_relative "probe"

def before_daemon
  Probe.here
end

def in_daemon
  Probe.here
end

reader, writer = IO.pipe
child = fork do
  reader.close
  before_daemon
  Process.daemon
  in_daemon
  writer.write("done")
end
writer.close
Process.wait(child)
exit(reader.read == "done" ? 0 : 1)
