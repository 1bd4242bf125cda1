#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# record --every from end to end, and rbspy's spellings.
#
# rprofctl runs with the capabilities of rprof.service, but not under systemd itself.
# kernels: 6.12
# cost: 70

require_relative "../lib/harness"
require_relative "../lib/pyroscope"

CALLS = %W[-e uprobe:rb_yield --as calls #{Rprofctl::UNTHROTTLED}].freeze
RENEWALS = ENV["RPROF_MATRIX"] == "all" ? 12 : 2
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
  assert_equal 3, child.children.size, "the inspector, the writer and the exporter"
  child.children.each do |pid|
    assert_match(/^Uid:(\t#{Rprofctl::NOBODY}){4}$.*^CapPrm:\t0+$/m,
                 File.read("/proc/#{pid}/status"))
  end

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

def renewals = File.read("errors").scan(/began session \d+, to free memory; (.*) \d+ ms/).flatten

# Records workloads/steady.rb through `count` renewals. Returns what it counted.
def beat_through_renewals(count, *events, ruby: Ruby.debian, nap: nil)
  need_module
  target = launch(*ruby.command(workload("steady"), *nap)).tap(&:gets)
  child = record("-p", target.pid, *events, Rprofctl::UNTHROTTLED, "--max-memory", 1, "-d", "1h",
                 err: "errors")
  first = files
  target.puts
  wait_until("#{count} renewals") { renewals.size >= count }
  target.puts
  counts = target.gets.split.map { Integer(_1) }
  assert_equal 0, interrupt(child).status
  assert_equal [[], []], [first - files, sessions]
  counts
end

def total(event)
  rprofctl!("dump", *files, "-e", event, "-f", "folded").out.lines.sum { _1[/\d+$/].to_i }
end

KTAP.test "a session that has grown gives way to a new one, and each hit and wait counts once" do
  probes = ["uprobe:libc:getppid", Processor.kprobe("getppid"), "method:Steady#beat"]
  beats, = beat_through_renewals(RENEWALS, "-e", "wall", *probes.flat_map { ["-e", _1] })
  assert_equal ["it ran beside the last for"], renewals.uniq
  assert_equal [beats] * 3, probes.map { total(_1) }

  waits = rprofctl!("dump", *files, "-e", "wall", "-f", "jsonl").out.lines.grep(/Steady#doze/)
  spans = parse_jsonl(waits.join).map { [_1["time_ns"] - _1["weight"], _1["time_ns"]] }.sort
  assert spans.size >= files.size - 1, "#{spans.size} parts of the wait in #{files.size} files"
  assert_equal [0], spans.each_cons(2).map { |(_, ended), (began, _)| began - ended }.uniq
end

KTAP.test "a slow call that is under way at a renewal is timed once" do
  timed = ["uprobe:libc:usleep", Processor.kprobe("clock_nanosleep")]
  events = timed.flat_map { ["-e", _1, "--slower-than", "1s"] }
  _, naps = beat_through_renewals(RENEWALS / 2, "-e", "method:Steady#beat", *events, nap: 1_500_000)
  assert_equal [naps] * 2, timed.map { records(*files, "-e", _1).size }
  assert !rprofctl!("dump", *files).out.include?("could not be timed"), "a notice says otherwise"
end

KTAP.test "two sessions find room in the debug registers, or else the old one goes first" do
  events = %w[-e alloc -e gc -e method:Steady#beat]
  beats, = beat_through_renewals(1, *events, ruby: Ruby.conda("3.4"))
  assert_equal [["it ran beside the last for"], beats], [renewals.uniq, total(events.last)]

  FileUtils.rm_r("out")
  beat_through_renewals(1, *events, "-e", "method:Steady#doze", ruby: Ruby.conda("3.4"))
  assert_equal ["nothing was recorded for"], renewals.uniq
  assert !rprofctl!("dump", *files).out.include?("no debug register"), "it traps at each object"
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
