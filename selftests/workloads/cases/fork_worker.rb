# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A parent forks two workers and a third from a second thread. Each worker then defines its own
# method, likely at the same address. Right: every sample has its own process's pid and names.
require_relative "probe"

def spawn_worker(number)
  fork do
    eval("def work_#{number}; Probe.here; end", binding, "worker_#{number}.rb", 1)
    send("work_#{number}")
  end
end

def supervise
  Probe.here
end

pids = [spawn_worker(1), spawn_worker(2)]
pids << Thread.new { spawn_worker(3) }.value
ok = pids.map { |pid| Process.wait2(pid)[1].success? }.all?
supervise
exit(ok ? 0 : 1)
