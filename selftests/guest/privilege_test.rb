#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Each of a session's three programs has the least privilege, and a binary that the inspector fails
# on costs only its own process.
# kernels: 6.12
# cost: 50
# make: saboteur

require_relative "../lib/harness"
require_relative "../lib/users"

SABOTAGE = { "LD_PRELOAD" => "#{Paths::BUILD}/saboteur.so" }.freeze
CALLER = { "SUDO_UID" => Users::STRANGER.to_s, "SUDO_GID" => Users::STRANGER.to_s }.freeze

def companion(name)
  pid = sessions.first.fetch("collector")
  Processes.children(pid).find { File.read("/proc/#{_1}/cmdline").start_with?(name) }
end

def status_of(pid) = File.read("/proc/#{pid}/status").scan(/^(\w+):\t(\S*)/).to_h

def ruby(script, env: {})
  launch(*Ruby.debian.command("-e", "puts; $stdout.flush; #{script}"), env:).tap(&:gets).pid
end

# A Ruby whose binary has this mode; see lib/saboteur.c.
def ruby_with(mode)
  FileUtils.cp(Ruby.library, name = "libruby.so.#{mode}")
  File.chmod(mode, name)
  ruby("sleep", env: { "LD_PRELOAD" => File.expand_path(name) })
end

def skip_reason(pid)
  wait_until("the skipping of #{pid}", every: 0.5) do
    sessions.first.fetch("skipped").find { _1["pid"] == pid }&.fetch("reason")
  end
end

def wait_for_attach(pid)
  wait_until("the attaching of #{pid}", every: 0.3) do
    sessions.first.fetch("targets").any? { _1.values_at("pid", "state") == [pid, "attached"] }
  end
end

KTAP.test "the inspector is nobody, and the caller writes the capture where only root may" do
  need_module
  File.chmod(0o700, ".")
  start_session("-p", ruby("loop {}"), env: CALLER)
  assert_equal [Rprofctl::NOBODY.to_s, "", "0" * 16, "1", "2"],
               status_of(companion("rprof-inspect"))
                 .values_at("Uid", "Groups", "CapPrm", "NoNewPrivs", "Seccomp")
  assert_match(/^Max address space +#{1 << 30} +#{1 << 30} /,
               File.read("/proc/#{companion('rprof-inspect')}/limits"))
  assert_equal [Users::STRANGER.to_s, "0" * 16],
               status_of(companion("rprof-report")).values_at("Uid", "CapPrm")

  wait_for_records 20
  rprofctl! "stop"
  assert_private "rprof.data", Users::STRANGER
  assert records.size >= 20
end

KTAP.test "every byte of a capture is written by the caller's process" do
  need_module
  skip "this kernel does not count what a process writes" unless File.exist?("/proc/self/io")
  start_session("-p", ruby("loop {}"), env: CALLER)
  wait_for_records 20
  size = File.size("rprof.data")
  assert File.read("/proc/#{companion('rprof-report')}/io")[/^wchar: (\d+)/, 1].to_i >= size
  rprofctl! "stop"
end

KTAP.test "a crash or a hang on one binary skips its process, and no record is lost meanwhile" do
  need_module
  busy = ruby("def deep(n) = n.zero? ? loop {} : deep(n - 1); deep(100)")
  start_session("-a", "-F", 1000, env: SABOTAGE)
  assert_match(/rprof-inspect ended early \(Illegal instruction\)/, skip_reason(ruby_with(0o1755)))
  # The ring would hold two seconds of this.
  assert_match(/rprof-inspect took over 15 s/, skip_reason(ruby_with(0o2755)))

  Process.kill(:KILL, companion("rprof-inspect"))
  wait_for_attach ruby("sleep")
  Process.kill(:STOP, busy)
  event = sessions.first.fetch("events").first
  assert_equal 0, event.fetch("lost").values.sum
  assert event.fetch("records") > 5000, event.to_s
end

KTAP.test "a session whose rprof-report is killed ends, says so, and keeps what was written" do
  need_module
  id = start_session("-p", ruby("loop {}"))
  wait_for_records 20
  Process.kill(:KILL, companion("rprof-report"))
  wait_until("the session's end") { !File.exist?("/run/rprof/#{id}.sock") }
  assert_match(/session #{id} has ended: rprof-report ended early \(Killed\)/, rprofctl("stop").err)
  assert records.size >= 20
end
