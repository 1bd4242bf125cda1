#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Bad input gets one line with the cause and the fix, arms nothing and spares earlier captures.
# kernels: 6.1
# addresses: fixed
# cost: 70
# make: other-version

require_relative "../lib/harness"

OTHER_VERSION = "#{Paths::BUILD}/other-version/rprofctl".freeze

def files = Dir.children(".").to_h { |name| [name, File.file?(name) && File.binread(name)] }

# Gives the test a live Ruby and two earlier captures. Nothing may have changed when it ends.
def refusal(name, &)
  KTAP.test name do
    target = start_workload("calls")
    rprofctl! "record", "-d", "1ms", "-p", target.pid
    File.write("rprof.data.old", "the capture before that")
    File.write("notes.txt", "not a capture\n")
    before = files

    instance_exec(target.pid, &)

    assert files == before, "the files changed: now #{files.transform_values { _1 && _1.size }}"
    assert_equal [[], []], [sessions, armed(target.pid)], "sessions and probes"
    make_calls target, "yield", 1
  end
end

# record and start both refuse these arguments, which follow a good event of each kind.
def assert_no_session(args, status, *patterns, tool: Paths::RPROFCTL, **options)
  %w[record start].each do |command|
    assert_refused execute(tool, command, *Probes::EVERY_KIND, *args, **options), status, *patterns
  end
end

refusal "no such pid" do |pid|
  unused = File.read("/proc/sys/kernel/pid_max").to_i - 1
  assert_no_session ["-p", unused], 1, /\b#{unused}\b/, /no (such )?process/i, /; /
  assert_no_session ["-p", "#{pid},#{unused}"], 1, /\b#{unused}\b/
end

refusal "a pid that is not Ruby" do
  other = launch("cat")
  assert_no_session ["-p", other.pid], 1, /#{other.pid} is cat, not Ruby/, /-- COMMAND/
end

refusal "an unsupported Ruby" do |pid|
  assert_no_session ["-p", pid], 1, /3\.1/, /DWARF|debug/,
                    env: { "RPROF_OMIT_LAYOUTS" => "all", "RPROF_CACHE_DIR" => "#{Dir.pwd}/none" }
end

refusal "an unknown event" do |pid|
  assert_no_session ["-e", "cycles", "-p", pid], 2, /cycles/, /cpu.*uprobe.*kprobe/
end

refusal "an unknown uprobe symbol" do |pid|
  assert_no_session ["-e", "uprobe:rb_no_such", "-p", pid], 1, /rb_no_such/, /; /
end

refusal "an unknown kprobe symbol" do |pid|
  assert_no_session ["-e", "kprobe:no_such_function", "-p", pid], 1, /no_such_function/, /; /
end

refusal "a rate of 0, or out of range" do |pid|
  %w[0 10001 fast].each do |rate|
    assert_no_session ["-F", rate, "-p", pid], 2, /\b#{rate}\b/, /\b1\b.*10,?000/
  end
end

refusal "a duration that is none" do |pid|
  assert_no_session ["-d", "soon", "-p", pid], 2, /soon/, /\dms/
end

refusal "no target" do
  assert_no_session [], 2, /-p/, /-- COMMAND/
end

refusal "an unwritable output" do |pid|
  %w[missing/capture /proc/capture missing/flame.svg].each do |path|
    assert_no_session ["-o", path, "-p", pid], 1, /#{path}/, /; /
  end
  assert_refused rprofctl("record", "-o", "missing/capture", "--", "touch", "ran"), 1, /missing/
  assert_refused rprofctl("dump", "-o", "missing/flame.svg"), 1, %r{missing/flame.svg}
end

refusal "a command that does not exist" do
  assert_refused rprofctl("record", *Probes::EVERY_KIND, "--", "no-such-command"), 1,
                 /no-such-command/, /; /
end

refusal "not root" do |pid|
  assert_no_session ["-p", pid], 1, /root/, /sudo/,
                    tool: rprofctl_for_nobody, uid: Rprofctl::NOBODY, gid: Rprofctl::NOBODY
end

refusal "the module is missing" do |pid|
  without_module do
    assert_no_session ["-p", pid], 1, /not loaded/, /insmod|modprobe/
    assert_equal "missing", JSON.parse(rprofctl("status", "--json").out)["module"]
  end
end

refusal "the module is of another version" do |pid|
  skip "run `make -C selftests other-version` first" unless File.exist?(OTHER_VERSION)
  assert_no_session ["-p", pid], 1, /version|protocol/, /rmmod|reload|rebuild/, tool: OTHER_VERSION
  assert_equal "mismatch", JSON.parse(execute(OTHER_VERSION, "status", "--json").out)["module"]
end

refusal "stop with no session" do
  assert_refused rprofctl("stop"), 1, /no session/, /rprofctl (start|status)/
  assert_refused rprofctl("stop", 999), 1, /999/, /rprofctl (start|status)/
end

refusal "a file that is no capture" do
  assert_refused rprofctl("dump", "notes.txt"), 1, /notes\.txt/, /not .*capture/, /; /
  assert_refused rprofctl("dump", "notes.txt", "-f", "svg", "-o", "rprof.data.old"), 1, /notes\.txt/
  assert_refused rprofctl("dump", "absent.data"), 1, /absent\.data/
end
