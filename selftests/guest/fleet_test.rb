#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# record --every from end to end, and rbspy's spellings.
# kernels: 6.12
# cost: 45

require_relative "../lib/harness"
require_relative "../lib/pyroscope"

CALLS = %W[-e uprobe:rb_yield --as calls #{Rprofctl::UNTHROTTLED}].freeze
CONTAINER = "0123456789abcdef" * 4

def server = Pyroscope.new.listen.tap { |each| defer { each.close } }

def files = Dir["out/rprof-*"]

# Returns once the first interval has been written.
def record(*args, tool: [Paths::RPROFCTL], **options)
  child = launch(*tool, "record", "--every", "500ms", "-o", "out", *args, **options)
  wait_until("an interval") { files.any? || process_state(child.pid) == "Z" }
  files.any? ? child : assert(false, child.finish.to_s)
end

def await_intervals(count)
  before = seen = files
  wait_until("#{count} more intervals") { (seen |= files).size >= before.size + count }
end

# As the terminal does, to both programs.
def interrupt(child) = Process.kill(:INT, -child.pid) && child.finish

def contain(pid)
  Dir.mkdir(group = "/sys/fs/cgroup/docker-#{CONTAINER}.scope")
  File.write("#{group}/cgroup.procs", pid.to_s)
end

# rprofctl with the capabilities and the arguments that the unit gives it.
def as_the_unit
  unit = File.read("#{Paths::ROOT}/dist/rprof.service")
  kept = unit.scan(/\bCAP_(\w+)/).flatten.map { "+#{_1.downcase}" }
  ["setpriv", "--no-new-privs", "--bounding-set=-all,#{kept.join(',')}", rprofctl_for_nobody]
end

KTAP.test "as a service, every call of another user's container is pushed once" do
  tool = as_the_unit
  FileUtils.cp(workload("calls"), ".")
  target = launch(*Ruby.debian.command("calls.rb"), uid: 1000, gid: 1000)
  File.chmod(0o755, ".")
  assert_equal "ready", target.gets
  contain target.pid
  child = record("-a", *CALLS, "--user", "nobody", "--keep", 2, "--push", (to = server).url, tool:)
  assert_match(/^Uid:(\t#{Rprofctl::NOBODY}){4}$.*^CapPrm:\t0+$/m,
               File.read("/proc/#{child.offspring}/status"))

  2.times do
    make_calls target, "yield", 100
    await_intervals 2
  end
  make_calls target, "yield", 100
  assert_equal 0, interrupt(child).status

  own = to.profiles.select { _1.labels["pid"] == target.pid.to_s }
  assert_equal [["calls.rb", CONTAINER]],
               own.map { _1.labels.values_at("process", "container") }.uniq
  assert own.size >= 3, "#{own.size} profiles"
  assert_equal 300, own.sum { _1.stacks.values.sum }
  assert_equal [Rprofctl::NOBODY] * 2, files.map { File.stat(_1).uid }
end

KTAP.test "neither a server that hangs nor a full disk stops collection" do
  target = start_workload("calls")
  Dir.mkdir("out")
  execute! "mount", "-t", "tmpfs", "-o", "size=2m", "none", "out"
  defer { execute! "umount", "-l", "out" }
  (to = server).rest = :hang
  child = record("-p", target.pid, *CALLS, "--push", to.url, err: "errors")

  execute "cp", "/dev/zero", "out/filler"
  wait_until("the complaint") { File.read("errors").include?("No space left") }
  File.delete("out/filler")
  await_intervals 2
  make_calls target, "yield", 100
  wait_until("the request") { to.requests.any? }
  make_calls target, "yield", 100

  assert_equal 1, interrupt(child).status
  assert_match(/written to out: \d+; lost: [1-9].*unsent at the end/m, File.read("errors"))
  assert_equal [200, files.size], [records(*files).size, Dir.children("out").size]
end

KTAP.test "a session that has grown gives way to a new one, into the same directory" do
  target = start_workload("wandering")
  child = record("-p", target.pid, "-F", 1000, "--max-memory", 1, "-d", "1h", err: "errors")
  wait_until("two renewals") { File.read("errors").scan(/began session \d+, .* \d+ ms/).size > 1 }
  target.signal(:STOP)
  before = files
  assert_equal 0, interrupt(child).status
  assert_equal [[], []], [before - files, sessions]
  assert_match(/Object#step/, rprofctl!("dump", *files).out)
end

KTAP.test "rbspy's spellings" do
  target = start_workload("wandering")
  rprofctl! "record", "--pid", target.pid, "--rate", 50, "--duration", 1, "--subprocesses",
            "--format", "collapsed", "--file", "stacks"
  # A tick may land in the loop itself, and that stack sorts first.
  assert_match(/\A(<main>;Kernel#loop \d+\n)?<main>;Kernel#loop;.* \d+$/, File.read("stacks"))
  rprofctl! "record", "--pid", target.pid, "--duration", "1ms", "--format", "flamegraph"
  assert_match(/<svg/, File.read("rprof.svg"))
  assert_equal %w[rprof.data rprof.svg stacks stacks.data], Dir.children(".").sort
end
