# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "io/nonblock"
require "rbconfig"
require_relative "../../lib/rprofctl"

# The processes, modules and session that the rows share. It leaves the machine as it found it.
#
# `target` is measured. `witness` does the same calls, to show that a probe that recorded nothing
# of the target was there all the same.
class Rig < KTAP::Context
  DEBUGFS = "/sys/kernel/debug"
  HERE = __dir__

  attr_reader :target, :witness

  # A Ruby that runs target.rb.
  Puppet = Struct.new(:child) do
    def pid = child.pid

    def ask(*words)
      child.puts(words.join(" "))
      child.gets.split.map { |word| Integer(word) }
    end
  end

  def open
    check_machine
    @dir = Dir.mktmpdir("rprof-overhead")
    defer { FileUtils.rm_r(@dir) }
    insert "#{HERE}/rprof_bench.ko"
    defer { execute! "rmmod", "rprof_bench" }
    was_loaded = loaded?
    defer { self.loaded = was_loaded }
    start_processes
    # Before its targets go, with which it would end by itself.
    defer { end_session }
    self
  end

  def close = unwind

  def loaded=(wanted)
    end_session
    return if wanted == loaded?

    wanted ? insert(Paths::MODULE) : unload
  end

  # Keeps the session from one row to the next, if they ask for the same.
  def session(*args)
    return if args == @session_args

    self.loaded = true
    @session = Integer(rprofctl!("start", "-o", "#{@dir}/capture", *args).out)
    @session_args = args
    @counted = [0, 0]
  end

  # The session's records and losses since the last call. Asking also empties its rings.
  def news
    event = sessions.find { |each| each["id"] == @session }.fetch("events").first
    before = @counted
    @counted = [event["records"], event["lost"].values.sum]
    @counted.zip(before).map { |now, was| now - was }
  end

  # The median of `count` timings of a call that needs no probe.
  def median_of(call, count) = target.ask(:time, call, 10, count).sort[count / 2]

  # What reading the counter adds to each timing.
  def clock_cost = @clock_cost ||= median_of(:nothing, 101)

  def cycles_per_ns
    @cycles_per_ns ||= begin
      from = Array.new(2) { target.ask(:now) }.last
      sleep 0.2
      target.ask(:now).zip(from).map { |now, was| now - was }.reduce(:fdiv)
    end
  end

  # Whether a cycle is an instruction, as it is under `tools/qemu/guest -i`.
  def counting?
    @counting = (median_of(:known_work, 5) - clock_cost - 100_000).abs < 10 if @counting.nil?
    @counting
  end

  private

  def loaded? = File.directory?("/sys/module/rprof")

  def end_session
    rprofctl!("stop", @session) if @session
  ensure
    @session = @session_args = nil
  end

  def check_machine
    skip "needs root, to load modules and to probe the kernel" unless Process.euid.zero?
    return if File.directory?("#{DEBUGFS}/kprobes")

    skip "needs kprobes and debugfs; try: mount -t debugfs none #{DEBUGFS}"
  end

  def insert(path)
    result = execute("insmod", path)
    return if result.status.zero?

    # A lack of leave is the machine's choice. Anything else is a fault of the build.
    skip "this kernel refuses #{path}: #{result.err.chomp}" if result.err.match?(/permitted|Key/)
    assert false, "#{result.err}Build it for this kernel, and unload any earlier copy."
  end

  def unload
    result = execute("rmmod", "rprof")
    skip "cannot unload rprof; stop its sessions: #{result.err.chomp}" unless result.status.zero?
  end

  # All on one CPU, so that a round trip is two context switches.
  def start_processes
    pinned = ["taskset", "-c", File.read("/proc/self/status")[/^Cpus_allowed_list:.*?(\d+)$/, 1]]
    there, back = Array.new(2) { IO.pipe.each { |io| io.nonblock = false } }
    launch(*pinned, "sh", "-c", "exec cat <&3 >&4", 3 => there[0], 4 => back[1])
    @target, @witness = Array.new(2) do
      Puppet.new(launch(*pinned, RbConfig.ruby, "--disable-gems", "#{HERE}/target.rb",
                        3 => there[1], 4 => back[0]))
    end
    [there, back].flatten.each(&:close)
    [target, witness].each { |puppet| puppet.ask(:now) }
  end
end
