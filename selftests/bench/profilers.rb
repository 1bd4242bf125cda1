# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "zlib"

# The three samplers behind one interface. `stop` returns once the tool's file is written, and
# `samples` then gives how many of them fell in a run.
module Profilers
  # `bench` is the table's context, and `child` the workload.
  Tool = Struct.new(:bench, :child)

  # With its default options, and the capture as its file.
  class Rprof < Tool
    def name = "rprof"

    def start(pid, rate) = @id = bench.start_session("-F", rate, "-p", pid)

    def stop = bench.rprofctl!("stop", @id)

    def samples(run) = bench.count_samples(run).first.samples
  end

  # In wall mode, since cpu mode cannot exceed the kernel's tick, and with whole stacks kept.
  class Stackprof < Tool
    def name = "stackprof"

    def start(_, rate) = bench.tell(child, "stackprof #{rate}")

    def stop = bench.tell(child, "save #{File.expand_path('stackprof.dump')}")

    # It is started just before the run, and stopped just after.
    def samples(_)
      Marshal.load(File.binread("stackprof.dump")).fetch(:samples) # rubocop:disable Security/MarshalLoad
    end
  end

  # With its default options, but for the cheapest report.
  class Rbspy < Tool
    PATH = "#{Paths::CACHE}/rbspy/bin/rbspy".freeze

    def name = "rbspy"

    def start(pid, rate)
      File.write("rbspy.log", "")
      @process = bench.launch(PATH, "record", "--pid", pid, "--rate", rate, "--silent",
                              "--raw-file", "rbspy.gz", "--format", "summary", "--file", "summary",
                              err: "rbspy.log", out: "rbspy.log")
      bench.wait_until("rbspy's start") { File.read("rbspy.log").include?("recording") }
      # It says so before it has found the VM.
      sleep 0.3
    end

    def stop
      @process.signal(:INT)
      bench.assert @process.finish.status.zero?, File.read("rbspy.log")
    end

    def samples(run)
      epoch = Process.clock_gettime(Process::CLOCK_REALTIME, :nanosecond) - Timed.now
      times = Zlib.gunzip(File.binread("rbspy.gz"))
                  .scan(/"secs_since_epoch":(\d+),"nanos_since_epoch":(\d+)/)
      times.count { |s, ns| ((s.to_i * (10**9)) + ns.to_i - epoch).between?(run.from, run.to) }
    end
  end
end
