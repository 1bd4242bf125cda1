# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "zlib"
require_relative "works"

# The three samplers behind one interface. `finish` has the tool write its file, and returns the
# instructions that this took. `samples` then gives how many of them fell in a run.
module Profilers
  # `bench` is the table's context, and `child` the workload.
  Tool = Struct.new(:bench, :child, :work) do
    def self.installed? = true

    def self.label = name.split("::").last.downcase

    # A peer's cost is far above the noise and makes a run much longer, so few samples must do.
    def self.fit(work)
      work.dup.tap do |own|
        own.warm_up = 0
        own.duration = [work.duration, self::SAMPLES * Works::SECOND / work.rate].min
      end
    end

    def finish = bench.instructions { stop }
  end

  # With its default options, and the capture as its file.
  class Rprof < Tool
    def start(pid) = @id = bench.start_session("-e", work.event, "-F", work.rate, "-p", pid)

    def catch_up = bench.left_to_collect

    # What remains after that does not depend on the samples.
    def finish = catch_up.tap { bench.rprofctl!("stop", @id) }

    def samples(run) = bench.count_samples(run).first.samples
  end

  # In wall mode, since cpu mode cannot exceed the kernel's tick, and with whole stacks kept.
  class Stackprof < Tool
    SAMPLES = 500

    # Debian's build of it loads only in Debian's Ruby.
    def self.fit(work)
      super.tap do |own|
        own.ruby = Ruby.debian
        own.name = own.name.sub(work.ruby.version, own.ruby.version)
      end
    end

    def start(_) = bench.tell(child, "stackprof #{work.rate}")

    def stop = bench.tell(child, "save #{File.expand_path('stackprof.dump')}")

    # It is started just before the run, and stopped just after.
    def samples(_)
      Marshal.load(File.binread("stackprof.dump")).fetch(:samples) # rubocop:disable Security/MarshalLoad
    end
  end

  # With its default options, but for the cheapest report.
  class Rbspy < Tool
    PATH = "#{Paths::CACHE}/rbspy/bin/rbspy".freeze
    SAMPLES = 100

    def self.installed? = File.executable?(PATH)

    def start(pid)
      File.write("rbspy.log", "")
      @process = bench.launch(PATH, "record", "--pid", pid, "--rate", work.rate, "--silent",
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
