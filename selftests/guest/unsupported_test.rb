#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A process that cannot be profiled gets a message that says why; under -a, status lists it.
# kernels: 6.1
# addresses: fixed
# cost: 75

require_relative "../lib/targets"

SLEEPER = ["-e", "$stdout.sync = true; puts 'ready'; sleep"].freeze

# Mixed into every test. A method named after a kind of process starts one, and returns its pid.
module Unsupported
  def sleeper(*command, env: {}) = launch(*command, *SLEEPER, env:).tap(&:gets).pid

  def skipped(pid) = sessions.fetch(0)["skipped"].find { _1["pid"] == pid }&.fetch("reason")

  def zombie
    pid = sleeper(*Ruby.debian.command)
    Process.kill(:KILL, pid)
    wait_until("a zombie") { process_state(pid) == "Z" }
    pid
  end

  def i386
    root = Fixtures.path("i386")
    libraries = %w[lib usr/lib].map { |lib| "#{root}/#{lib}/i386-linux-gnu" }
    sleeper("#{libraries[0]}/ld-linux.so.2", "--library-path", libraries.join(":"),
            "#{root}/usr/bin/ruby3.1", "--disable-gems")
  end

  # JRuby takes minutes to boot under emulation, so it is stopped as soon as its JVM is loaded.
  def jruby
    child = launch(Fixtures.program("jruby"), *SLEEPER)
    wait_until("the JVM") { File.read("/proc/#{child.pid}/maps").include?("libjvm") }
    child.signal("STOP")
    child.pid
  end

  def truncated
    sleeper(*Ruby.debian.command, env: { "LD_LIBRARY_PATH" => Fixtures.path("truncated") })
  end

  # As when a copy over the library is cut short. The process lives for as long as it sleeps.
  def truncated_while_running
    library = Ruby.library
    copy = File.expand_path(File.basename(library))
    IO.copy_stream(library, copy)
    pid = sleeper(*Ruby.debian.command, env: { "LD_PRELOAD" => copy })
    wait_until("it sleeps") { process_state(pid) == "S" }
    File.truncate(copy, File.size(copy) / 2)
    pid
  end
end

# Lets a process exit at a chosen step of rprofctl's work, which strace holds up meanwhile.
module Exits
  # Starts rprofctl, and ends the target after the nth such system call on its files in /proc,
  # by rprofctl or a companion. Returns rprofctl, and whether it got that far.
  def exit_at(target, call, nth, *args)
    File.write("trace", "")
    files = %w[stat status maps mem].flat_map { |file| ["-P", "/proc/#{target.pid}/#{file}"] }
    tool = launch(Fixtures.program("strace"), "-f", "-o", "trace", *files,
                  "-e", "inject=#{call}:signal=STOP:when=#{nth}", Paths::RPROFCTL, *args)
    stopped = -> { File.read("trace").include?("stopped by") }
    wait_until("rprofctl stops or ends") { stopped.call || process_state(tool.pid) == "Z" }
    target.kill
    Process.kill(:CONT, -tool.pid)
    [tool, stopped.call]
  end

  # The results of `record -p`, for an exit after each of these calls that it makes.
  def results_of_exits(call, ordinals)
    ordinals.each_with_object([]) do |nth, results|
      target = waiter(Ruby.debian)
      tool, reached = exit_at(target, call, nth, "record", "-d", "1ms", "-p", target.pid)
      result = tool.finish
      return results unless reached

      results << result
    end
  end
end

KTAP::Context.include(Unsupported, Exits)

REASONS = { zombie: /zombie/, i386: /32-bit/, jruby: /JRuby/, truncated: /is truncated|cut short/,
            truncated_while_running: /is truncated|cut short/ }.freeze

REASONS.each do |kind, reason|
  KTAP.test("#{kind}: refused with the reason, and skipped and listed under -a") do
    need_module
    pid = send(kind)
    [%w[record -d 1], %w[snapshot]].each do |command|
      assert_refused rprofctl(*command, "-p", pid), 1, /\b#{pid}\b/, reason
    end
    assert_equal [], sessions

    start_session("-a")
    assert_match(reason, skipped(pid), "the reason in status")
    assert_match(/\b#{pid}\b.*#{reason}/, rprofctl!("status").out)
    assert_includes attached, Process.pid, "a sound Ruby beside it"
  end
end

KTAP.test("one that starts later is listed under -a too") do
  need_module
  start_session("-a")
  pid = i386
  assert_match REASONS[:i386], wait_until("it is listed") { skipped(pid) }
end

KTAP.test("a process that exits at any step of the attach is said to have exited") do
  need_module
  results = results_of_exits("openat", 1..) + results_of_exits("pread64", [1, 4, 16])
  # After the last steps, it is a target that exits during a session.
  refusals = results.reject { |result| result.status.zero? }
  assert refusals.size >= 3, "only #{refusals.size} of #{results.size} exits were noticed"
  refusals.each { |result| assert_refused result, 1, /exited/ }
  assert_equal [], sessions
end

KTAP.test("a process that exits during the attach is listed under -a") do
  need_module
  target = waiter(Ruby.debian)
  tool, reached = exit_at(target, "pread64", 1, "record", "-a")
  assert reached, "rprofctl never read the process"
  assert_match(/exited/, wait_until("it is listed") { sessions.any? && skipped(target.pid) })
  rprofctl!("stop")
  assert_equal 0, tool.finish.status
end
