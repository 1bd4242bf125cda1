#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# record ends when it should, keeps out of its command's way, and never loses a capture.
# kernels: 6.12
# addresses: fixed
# cost: 75

require "pty"
require_relative "../lib/harness"

NOBODY = Rprofctl::NOBODY
SUMMARY = /Shares#seventy.*Shares#twenty.*rprofctl dump/m

def sampled?(label) = records.any? { |record| labels(record).include?(label) }

def record_script(ruby, script, *options, **settings)
  need_module
  launch(Paths::RPROFCTL, "record", *options, "--", *ruby.command("-e", script), **settings)
end

Ruby.both.each do |ruby|
  KTAP.test "a command keeps its stdin, stdout, stderr and exit status on #{ruby}" do
    record = record_script(ruby, "puts gets.upcase; warn 'to stderr'; exit 7")
    record.puts "from stdin"
    result = record.finish
    assert_equal ["FROM STDIN\n", 7], [result.out, result.status]
    assert_match(/\Ato stderr$/, result.err.sub(/\A(rprofctl: .*\n)*/, ""))
  end

  KTAP.test "-d ends the recording and leaves the target running on #{ruby}" do
    target = start_workload("shares", ruby)
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    rprofctl! "record", "-d", "1500ms", "-F", Workloads::RATE, "-p", target.pid
    assert Process.clock_gettime(Process::CLOCK_MONOTONIC) - start >= 1.5, "it ended early"
    assert_equal "R", process_state(target.pid)
    assert_equal [], armed(target.pid)
    assert sampled?("Shares#seventy")
  end
end

KTAP.test "a command killed by a signal gives the status that a shell would" do
  assert_equal 128 + 9, record_script(Ruby.debian, "Process.kill(:KILL, $$)").finish.status
end

KTAP.test "a session that ends before its command's Ruby starts does not say that there is none" do
  need_module
  # Like a wrapper that is slow to get to its Ruby, cat outlasts the session.
  record = launch(Paths::RPROFCTL, "record", "-d", "1ms", "--", "cat", err: %i[child out])
  assert_match(/ended before a Ruby had started under cat.*longer/, record.gets)
  assert_equal 0, record.finish.status
  assert_equal [], Dir.children(".")
end

KTAP.test "-d ends a background session too" do
  target = start_workload("shares")
  start_session "-d", "1", "-F", Workloads::RATE, "-p", target.pid
  wait_until("the session ends", every: 0.3) { sessions.empty? }
  assert sampled?("Shares#seventy")
end

KTAP.test "record ends with its last target" do
  target = start_workload("calls")
  record = launch(Paths::RPROFCTL, "record", "-e", Processor.kprobe("getppid"), "-p", target.pid)
  wait_until("the target is attached") { sessions.dig(0, "targets", 0, "state") == "attached" }
  make_calls target, "getppid", 10
  assert_equal [0, 0], [target.finish.status, record.finish.status]
  assert_equal 10, records.size
end

KTAP.test "an interrupt ends record with a summary on stderr, free of terminal codes" do
  target = start_workload("shares")
  record = launch(Paths::RPROFCTL, "record", "-F", Workloads::RATE, "-p", target.pid)
  wait_for_records 300
  record.signal :INT
  result = record.finish

  assert_equal [0, ""], [result.status, result.out]
  assert_match SUMMARY, result.err
  assert !result.err.match?(/[\r\e]/), "terminal codes in #{result.err.inspect}"
  assert records.size >= 300
end

# Appends what the terminal shows to `screen`, until the block is true or the program ends.
def watch(terminal, screen)
  screen << terminal.readpartial(4096) until yield
rescue Errno::EIO
  nil
end

def counts_on(screen)
  screen.delete(",").scan(/\r[^\r\n]*?(\d+) (?:record|sample)/).flatten.map(&:to_i)
end

KTAP.test "on a terminal, record shows a rising count until Ctrl-C" do
  command = [Paths::RPROFCTL, "record", "-F", "1000", "-p", start_workload("shares").pid.to_s]
  terminal, keyboard, pid = PTY.spawn(*command)
  defer { Process.kill(:KILL, pid) if process_state(pid) }
  screen = "".b
  watch(terminal, screen) { counts_on(screen).uniq.size >= 3 && counts_on(screen).last >= 300 }
  live = counts_on(screen)
  keyboard.write "\C-c"
  watch(terminal, screen) { false }

  assert Process.wait2(pid).last.success?, screen
  assert live.size >= 3 && live == live.sort, "no rising count in #{screen.inspect}"
  assert records.size >= live.last, "the count ran ahead of the capture"
  assert_match SUMMARY, screen
end

KTAP.test "under sudo the command runs as the caller, who can read the capture" do
  tool = rprofctl_for_nobody
  sudo = { "SUDO_UID" => NOBODY.to_s, "SUDO_GID" => NOBODY.to_s, "SUDO_USER" => "nobody" }
  script = 'puts File.readlines("/proc/self/status").grep(/^(Uid|Gid|Groups|CapEff)/); Process.ppid'
  result = execute!(tool, "record", "-e", Processor.kprobe("getppid"), "--",
                    *Ruby.debian.command("-e", script), env: sudo)

  assert_match(/\AUid:(\t#{NOBODY}){4}\nGid:(\t#{NOBODY}){4}\n/, result.out)
  assert_match(/^Groups:\s*(#{NOBODY} )?\nCapEff:\t0+$/, result.out)
  assert_equal NOBODY, File.stat("rprof.data").uid, "the capture's owner"
  assert_match(/Process\.ppid/, execute!(tool, "dump", uid: NOBODY, gid: NOBODY).out)
end

KTAP.test "a namespace in which /proc or the clock disagrees with the module is refused" do
  need_module
  record = [Paths::RPROFCTL, "record", "--", "true"]
  assert_refused execute("unshare", "--fork", "--pid", *record), 1, %r{/proc .*pid namespace.*; }
  assert_refused execute("unshare", "--fork", "--time", "--monotonic=1", *record), 1,
                 /time namespace.*; /
  sound = %w[--fork --pid --mount-proc --time --boottime=1]
  assert_refused execute("unshare", *sound, *record), 0, /no Ruby ran/
end

KTAP.test "the previous capture is kept as rprof.data.old" do
  captures = Array.new(3) do
    assert_equal 0, record_script(Ruby.debian, "nil").finish.status
    File.binread("rprof.data")
  end
  assert_equal 3, captures.uniq.size, "distinct captures"
  assert captures[1] == File.binread("rprof.data.old"), "rprof.data.old is not the last but one"
  assert_equal %w[rprof.data rprof.data.old], Dir.children(".").sort
end

KTAP.test "a capture that a session is writing is refused, under any name" do
  target = start_workload("calls")
  start_session "-e", Processor.kprobe("getppid"), "-p", target.pid
  make_calls target, "getppid", 10
  File.symlink(".", "here")
  { "record" => "rprof.data", "start" => "here/rprof.data" }.each do |command, name|
    assert_refused rprofctl(command, "-o", name, "-p", target.pid), 1, /rprof\.data/, /stop|-o/
  end
  make_calls target, "getppid", 10
  rprofctl! "stop"

  assert_equal 20, records.size
  assert_equal %w[here rprof.data], Dir.children(".").sort
end

# Runs the block amid 20 recorded calls, and returns how stop ended.
def stop_after(target)
  FileUtils.mkdir_p("logs")
  start_session "-e", Processor.kprobe("getppid"), "-p", target.pid, "-o", "logs/a"
  make_calls target, "getppid", 10
  yield
  make_calls target, "getppid", 10
  rprofctl("stop")
end

KTAP.test "stop names the file that holds a capture that was deleted, renamed or replaced" do
  target = start_workload("calls")
  { %r{/logs/a\z} => -> { File.delete("logs/a") },
    %r{/moved\z} => -> { File.rename("logs/a", "moved") },
    %r{\A/var/tmp/rprof-} => -> { FileUtils.rm_r("logs") },
    %r{/logs/a\.\d+\z} => -> { File.delete("logs/a") && File.write("logs/a", "another's") } }
    .each do |place, mishap|
    result = stop_after(target, &mishap)
    path = assert_match(/wrote 20 records .* to (.*)/, result.err)[1]
    defer { File.delete(path) } if path.start_with?("/var/tmp/rprof-")
    assert_match place, path
    assert_equal [0, 20, 0o600], [result.status, records(path).size, File.stat(path).mode & 0o777]
  end
  assert_equal "another's", File.read("logs/a")
end

KTAP.test "stop fails if another program has truncated the capture" do
  result = stop_after(start_workload("calls")) { File.truncate("logs/a", 0) }
  assert_refused result, 1, /truncated or overwritten .*logs.a, so the capture is lost/
end

KTAP.test "-o with an export's extension gives the export, and keeps the capture" do
  target = start_workload("shares")
  rprofctl! "record", "-d", "1", "-F", Workloads::RATE, "-o", "flame.svg", "-p", target.pid
  assert_match(/<svg.*Shares#seventy/m, File.read("flame.svg"))
  assert_match(/Shares#seventy/, rprofctl!("dump", "flame.svg.data").out)
end

KTAP.test "a report to a device or a descriptor keeps its capture in the current directory" do
  target = start_workload("wandering")
  reports = %w[/dev/stdout /dev/fd/1 /dev/null].map do |path|
    report = rprofctl!("record", "-d", "0.3", "-f", "folded", "-o", path, "-p", target.pid).out
    assert_equal [], Dir["/dev/*.data"]
    assert_equal report, rprofctl!("dump", "-f", "folded").out unless path == "/dev/null"
    File.unlink("rprof.data")
    report.include?("<main>;")
  end
  assert_equal [true, true, false], reports
end

def nice(pid) = Process.getpriority(Process::PRIO_PROCESS, pid)

KTAP.test "a collector heeds nohup, and keeps its priority and its many files to itself" do
  need_module
  File.mkfifo("flame.svg")
  script = "puts Process.getrlimit(:NOFILE).first; $stdout.flush; gets"
  record = launch("env", "--ignore-signal=HUP", "nice", "-n", 3, Paths::RPROFCTL, "record",
                  "--native", "-o", "flame.svg", "--", *Ruby.debian.command("-e", script),
                  rlimit_nofile: [12, 512])
  assert_equal "12", record.gets, "the command's limit"
  wait_until("it passes that") { Dir.children("/proc/#{record.pid}/fd").size > 12 }
  record.signal :HUP
  # A collector takes its signals before its requests.
  assert_equal([record.pid], sessions.map { _1["collector"] })
  assert_equal(-15, nice(record.pid))

  # The report lasts until its FIFO is read.
  command = record.children
  record.signal :INT
  report = wait_until("the report starts") { (record.children - command).first }
  assert_equal nice(0) + 3, nice(report), "the report's priority"
end
