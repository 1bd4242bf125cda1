# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The table of what NUMA balancing adds to a sample; mixed into Tables. It needs `guest -i -s`.
module Server
  MAX_SURCHARGE = 0.2
  # In instructions. Enough for the kernel to scan all of a new process's pages.
  SCANNING = 600_000_000

  def server(only = nil)
    heading "A sample at #{Machine::RATE} Hz on two nodes, in instructions",
            "work".ljust(Works::NAME_WIDTH), "balancing off", "balancing on", "more", "goal"
    # Nothing else may move pages, as that work would differ from run to run.
    Process.kill(:KILL, Integer(File.read("/run/compactor.pid")))
    File.write("/sys/kernel/mm/transparent_hugepage/enabled", "never")
    works(%w[10 100 1000 graphql], only).each do |work|
      off, on = [false, true].map { |veiled| server_cost(work, veiled) }
      more = (on / off) - 1
      row work.name, commas(off), commas(on), percent(more, 1),
          verdict(percent(MAX_SURCHARGE), more <= MAX_SURCHARGE)
    end
  end

  private

  def balance(on) = File.write("/proc/sys/kernel/numa_balancing", on ? "1" : "0")

  def updates = Integer(File.read("/proc/vmstat")[/^numa_pte_updates (\d+)/, 1])

  # Leaves inaccessible each page that the work does not touch. The scans themselves then stop,
  # as they are no cost of a sample.
  def veil(child, rounds, veiled)
    before = updates
    balance veiled
    timed(child, "rounds #{rounds}")
    balance false
    timed(child, "rounds #{rounds}")
    assert_equal veiled, updates > before, "whether the kernel scanned"
  end

  def server_cost(work, veiled)
    balance false
    child = launch_bench(*work.program)
    round = timed(child, "rounds 2").elapsed / 2
    rounds = work.duration / round
    base, run = [false, true].map do |sampled|
      in_fork(child) do |pid|
        tell(child, "thread")
        veil(child, SCANNING / round, veiled)
        next timed(child, "rounds #{rounds}") unless sampled

        [].tap { |runs| session("-p", pid) { runs << timed(child, "rounds #{rounds}") } }.first
      end
    end
    child.finish
    count_samples(run).first.cost(base)
  end
end
