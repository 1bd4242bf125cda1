# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test drive rprofctl as a user does.

require "fileutils"
require "json"
require_relative "paths"
require_relative "processes"

# Under `sudo TEST` the tests are still root's: rprofctl must not hand their files to the caller.
ENV.delete_if { |name, _| name.start_with?("SUDO_") }

# Mixed into every test.
module Rprofctl
  NOBODY = 65_534
  # Under emulation any probe may take half of a CPU, and most tests count every hit.
  UNTHROTTLED = "--max-overhead=100"

  SYS_PERSONALITY = Processor::CALLS[:personality]
  ADDR_NO_RANDOMIZE = 0x40000
  IN_GUEST = File.directory?("/dev/job")

  def rprofctl(*args, throttle: false, **options)
    args = unthrottled(*args) unless throttle
    at_fixed_addresses(args) { execute(Paths::RPROFCTL, *args, **options) }
  end

  def rprofctl!(*args, throttle: false, **options)
    args = unthrottled(*args) unless throttle
    at_fixed_addresses(args) { execute!(Paths::RPROFCTL, *args, **options) }
  end

  # QEMU then translates the tools once, and not at each start. A command that rprofctl runs would
  # inherit the setting, so that case is left alone.
  def at_fixed_addresses(args)
    before = syscall(SYS_PERSONALITY, ADDR_NO_RANDOMIZE) if IN_GUEST && !args.include?("--")
    yield
  ensure
    syscall(SYS_PERSONALITY, before) if before
  end

  def unthrottled(*args)
    return args unless %w[record start trace].include?(args.first) && args.include?("-e")
    return args if args.grep(/\A--max-overhead/).any?

    [args.first, UNTHROTTLED, *args.drop(1)]
  end

  # Sets how many seconds the module bears with a silent collector in this test; 0 is for ever.
  def module_patience(seconds)
    file = "/sys/module/rprof/parameters/patience"
    before = File.read(file)
    defer { File.write(file, before) }
    File.write(file, seconds)
  end

  def need_watchpoints
    skip "rprof uses no watchpoints on #{Processor::NAME}" unless Processor::WATCHPOINTS
  end

  def need_module
    return if Process.euid.zero? && File.directory?("/sys/module/rprof")

    skip "needs root and rprof.ko; selftests/run gives it a guest with both"
  end

  # Starts a session that ends with the test at the latest, and returns its id.
  def start_session(*args, **options)
    id = Integer(assert_match(/\A\d+$/, rprofctl!("start", *args, **options).out)[0])
    defer { rprofctl("stop", id) }
    id
  end

  def sessions = JSON.parse(rprofctl!("status", "--json").out).fetch("sessions")

  # Waits until the only session has taken `count` records.
  def wait_for_records(count)
    wait_until("#{count} records", every: 0.3) do
      sessions.dig(0, "events")&.sum { |event| event["records"] }&.>=(count)
    end
  end

  # Gives the test's directory to NOBODY, and returns a copy of rprofctl that this user can run:
  # the checkout may be closed to others.
  def rprofctl_for_nobody
    need_module
    dir = Dir.mktmpdir
    defer { FileUtils.rm_r(dir) }
    FileUtils.cp([Paths::RPROFCTL, Paths::INSPECT, Paths::REPORT], dir)
    FileUtils.chown_R(NOBODY, NOBODY, [dir, "."])
    "#{dir}/rprofctl"
  end

  # Runs the block while the module is unloaded.
  def without_module
    need_module
    skip "needs #{Paths::MODULE}, to load it again" unless File.exist?(Paths::MODULE)
    execute! "rmmod", "rprof"
    begin
      yield
    ensure
      execute! "insmod", Paths::MODULE
    end
  end

  # A capture's records, as the objects of the jsonl format.
  def records(*args) = parse_jsonl(rprofctl!("dump", *args, "-f", "jsonl").out)

  # Only those that hold this text, since parsing is slow under emulation.
  def records_with(text)
    parse_jsonl(rprofctl!("dump", "-f", "jsonl").out.b.lines.select { _1.include?(text) }.join)
  end

  def parse_jsonl(text) = text.each_line.map { |line| JSON.parse(line) }

  def labels(record) = record.fetch("frames", []).map { |frame| frame["label"] }

  # The command failed with this status and one line, which matches every pattern.
  def assert_refused(result, status, *patterns)
    assert_match(/\Arprofctl: [^\n]+\n\z/, result.err, "not one line from rprofctl")
    patterns.each { |pattern| assert_match(pattern, result.err) }
    assert_equal status, result.status, "exit status after #{result.err}"
    assert_equal "", result.out, "stdout"
  end
end

KTAP::Context.include(Rprofctl)
