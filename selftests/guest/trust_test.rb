#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A session and its capture are out of other users' reach, they keep to their limits, and the
# target does not notice them. With RPROF_MATRIX=all, each test has more cases.
# kernels: 6.1
# addresses: fixed
# cost: 25

require "etc"
require_relative "../lib/harness"
require_relative "../lib/users"

ALL = ENV["RPROF_MATRIX"] == "all"
CAPS = { rlimit_as: 256 << 20, rlimit_cpu: 60 }.freeze
IN_NAMESPACE = %w[unshare --map-root-user].freeze
# workloads/syscalls.rb fires each of them.
EVERY_EVENT = %W[cpu wall gc raise alloc free method:Syscalls#round uprobe:rb_yield
                 #{Processor.kprobe('getppid')}].flat_map { ["-e", _1] }.freeze
IN_EPOLL_WAIT = /\A232 /
# Each record takes 128 KiB.
BULKY = ["-e", Processor.kprobe("getppid"), *(1..32).map { "--capture=f#{_1}=@text" }].freeze

# Only the module has these words.
MODULES_REFUSAL = /profiling needs root \(CAP_SYS_ADMIN outside any user namespace\); .* sudo/

def as(uid, *command) = execute(*command, uid:, gid: uid)

KTAP.test "no other user, nor root of a user namespace, can start, read or stop a session" do
  tool = rprofctl_for_nobody
  share_directory
  File.chmod(0o755, File.dirname(tool))
  pid = start_workload("calls").pid
  id = start_session("-p", pid, env: Users::SUDO, umask: 0)
  assert_private "rprof.data"

  [[], IN_NAMESPACE].each do |wrapper|
    { ["start", "-p", pid] => MODULES_REFUSAL, %w[status] => /another user's/,
      ["stop", id] => /another user's/, %w[dump] => /rprof.data: Permission denied/ }
      .each { |args, why| assert_refused as(Users::STRANGER, *wrapper, tool, *args), 1, why }
  end
  # Whoever called sudo may look, but needs sudo again to stop it.
  assert_refused as(Users::CALLER, *IN_NAMESPACE, tool, "stop"), 1, /stopping a session needs root/
  assert_match(/^session #{id}: running/, as(Users::CALLER, tool, "status").out)
  modes = ["", "#{id}.sock"].map { File.stat("/run/rprof/#{_1}") }.map { [_1.uid, _1.mode & 0o777] }
  assert_equal [[0, 0o755], [Users::CALLER, 0o600]], modes, "/run/rprof and the socket"
  assert_equal %w[rprof.data], Dir.children(".")
end

KTAP.test "a capture follows no planted link, and it and its export are the caller's alone" do
  pid = start_workload("calls").pid
  plant_links
  %w[out.svg.data.old to-svg.svg.data].each { plant "victim/kept", _1 }
  ["to-file", "to-dir/new", *(%w[to-dir/kept to-dir/new.svg to-svg.svg] if ALL)].each do |path|
    result = rprofctl("start", "-o", path, "-p", pid, env: Users::SUDO)
    assert_refused result, 1, /to-\S+ is a symbolic link of another user/
  end

  File.write("out.svg.data", "an earlier capture")
  rprofctl! "record", "-d1ms", "-o", "out.svg", "-p", pid, env: Users::SUDO, umask: 0
  %w[out.svg out.svg.data].each { assert_private _1 }
  assert_equal "an earlier capture", File.read("out.svg.data.old")
end

KTAP.test "a command inherits no descriptor of the session" do
  need_module
  list = ["sh", "-c", "ls /proc/$$/fd"]
  assert_equal execute!(*list).out, rprofctl!("record", "--", *list).out
end

KTAP.test "at --max-size the session ends by itself, and its capture is whole and says why" do
  need_module
  script = '@text = "x" * 4096; puts; $stdout.flush; Process.ppid while sleep(0.01)'
  pid = launch(*Ruby.debian.command("-e", script)).tap(&:gets).pid
  why = /reached its limit of 2 MiB.*; raise --max-size/

  rprofctl!("start", "--max-size", 2, *BULKY, "-p", pid, **CAPS)
  wait_until("the session ends") { Dir["/run/rprof/*.sock"].empty? }
  assert_refused rprofctl("stop"), 1, why
  assert_match why, rprofctl!("dump", "-f", "folded", **CAPS).err
  # Two drains can pass the limit: the one that reaches it, and the last.
  assert_includes 2..(2 + (2 * Etc.nprocessors)), File.size("rprof.data") / (2.0**20), "MiB"
  assert_match why, rprofctl!("record", "--max-size", 2, *BULKY, "-p", pid, **CAPS).err if ALL
end

if ALL
  KTAP.test "32 sessions run at once, and one more is refused", timeout: 900 do
    pid = start_workload("calls").pid
    32.times { start_session("-o", _1, "-p", pid, **CAPS) }
    assert_refused rprofctl("start", "-p", pid, **CAPS), 1, /32 sessions.*rprofctl stop/
  end
end

# What workloads/syscalls.rb says of the calls that it makes while the block runs.
def disturbance(target, command)
  target.puts command
  assert_equal "begun", target.gets
  if command == "wait"
    wait_until("it waits") { File.read("/proc/#{target.pid}/syscall").match?(IN_EPOLL_WAIT) }
  end
  yield
  target.puts
  target.gets
end

def read_from_outside(pid)
  rprofctl! "snapshot", "-p", pid
  rprofctl! "heap", "dump", "-p", pid, "-o", File::NULL
end

KTAP.test "no system call is interrupted or cut short by any event, a snapshot or a heap dump" do
  target = start_workload("syscalls")
  pid = target.pid
  arming = disturbance(target, "wait") do
    start_session "--native", *EVERY_EVENT, "-p", pid
    read_from_outside pid
  end
  firing = disturbance(target, "spin") do
    wait_until("every event fires", every: 0.5) do
      sessions.first["events"].all? { _1["records"] >= (ALL ? 500 : 10) }
    end
    read_from_outside pid if ALL
  end
  disarming = disturbance(target, "wait") { rprofctl! "stop" }
  assert_equal ["undisturbed"] * 3, [arming, firing, disarming]

  paused = disturbance(target, "wait") { rprofctl "heap", "valid", "0x8", "--pause", "-p", pid }
  assert_match(/Interrupted system call/, paused, "--pause interrupts epoll_wait, as documented")
end
