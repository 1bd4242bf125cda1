#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A session finds its processes: behind wrappers, among children, in containers, and machine-wide.
# kernels: 6.12
# cost: 100

require_relative "../lib/targets"

CALLS = 50
# Both probes must be armed by the time that the script's very first line runs.
SCRIPT = "#{CALLS}.times { Process.getpgid(0); (raise 'x' rescue nil) }\n".freeze
EVENTS = [Processor.kprobe("getpgid"), "uprobe:rb_make_exception"].freeze

# Mixed into every test.
module Following
  # Another task may take the pid first, and then this tries again.
  def waiter_with_pid(pid, ruby, **options)
    wait_until("a new process with pid #{pid}") do
      File.write("/proc/sys/kernel/ns_last_pid", pid - 1)
      child = waiter(ruby, **options)
      child.pid == pid ? child : child.kill && nil
    end
  end

  # A waiter calls rb_yield once from Waiter#work.
  def yields_in_work
    calls = records("-e", "uprobe:rb_yield")
    calls.select { labels(_1).first(2) == %w[Array#reverse_each Waiter#work] }
  end
end

KTAP::Context.include(Following)

{ "env" => %w[env A=1 /usr/bin/ruby app.rb],
  "a shell script" => %w[./wrapper app.rb],
  "bundle exec" => %w[/usr/bin/bundle exec /usr/bin/ruby app.rb] }.each do |wrapper, command|
  KTAP.test("probes see every call from the script's first line, through #{wrapper}") do
    need_module
    Fixtures.program("bundle") if wrapper == "bundle exec"
    File.write("app.rb", SCRIPT)
    File.write("Gemfile", "")
    # Not its last command, so that the shell forks.
    File.write("wrapper", "#!/bin/sh\n/usr/bin/ruby \"$@\"\nexit $?\n", perm: 0o755)
    rprofctl!("record", *EVENTS.flat_map { ["-e", _1] }, "--", *command)

    from_script = records.select do |record|
      record["frames"].last&.values_at("path", "line", "label") == ["app.rb", 1, "<main>"]
    end
    assert_equal EVENTS.to_h { [_1, CALLS] }, from_script.map { _1["event"] }.tally
  end
end

KTAP.test("-p includes the children and grandchildren that exist, and no other process") do
  need_module
  family = waiter(Ruby.debian, 2)
  2.times { family.gets }
  stranger = waiter(Ruby.debian, env: { "TRUTH" => "" })
  samples = profile("-p", family.pid) do
    assert_equal 3, attached.size, "targets"
    [stranger, family].each { |child| release(child) }
  end
  expected = truth("waiter", Ruby.debian)
  assert_equal 3, expected.entries.size, "processes that called the probe"
  expected.verify(samples)
end

KTAP.test("forks that put other code at the same addresses keep their own names") do
  need_module
  # On one CPU, all three meet in one cache.
  command = ["taskset", "-c", "0", *Ruby.debian.command(workload("siblings"))]
  said = rprofctl!("record", "-e", Processor.kprobe("getppid"), "--", *command).out
  forks = said.scan(/^(\d+) ([abc]) (#<Object\S+)$/).sort_by { _1[1] }
  assert_equal %w[a b c], forks.map { _1[1] }
  assert_equal forks[1].last, forks[2].last, "where the two forks allocate"

  calls = records.group_by { _1["pid"] }
  forks.each do |pid, letter|
    stacks = calls.fetch(Integer(pid)).last(2).map do |call|
      call["frames"][1..-2].map { [_1["label"], File.basename(_1["path"]), _1["line"]] }
    end
    assert_equal [[["Worker#work", "siblings.rb", 8]],
                  [["Job#{letter.upcase}#run_#{letter}", "#{letter}.rb", 2],
                   ["Worker#work", "#{letter}.rb", 5]]], stacks
  end
end

KTAP.test("-p includes a Ruby that a child shell has started") do
  need_module
  command = ["sh", "-c", '"$@"; exit $?', "sh", *Ruby.debian.command(workload("waiter"))]
  parent = launch(*Ruby.debian.command("-e", "exit system(*ARGV)", "--", *command), env: probe_env)
  parent.gets
  assert_attaches Ruby.debian, parent
end

KTAP.test("an interpreter that was deleted before the session is profiled") do
  need_module
  library = Ruby.library
  execute!("cp", Ruby.debian.path, library, ".")
  copy = Ruby.new("a copy", Ruby.debian.version, File.expand_path("ruby"))
  child = waiter(copy, env: { "LD_PRELOAD" => File.expand_path(File.basename(library)) })
  File.delete("ruby", File.basename(library))
  # As after an upgrade, another file has the name now.
  File.write(File.basename(library), "not the library that is mapped")
  assert_match(/libruby.* \(deleted\)$/, File.read("/proc/#{child.pid}/maps"))

  samples = profile("-p", child.pid, "-e", "cpu", "-e", "uprobe:rb_yield") { release(child) }
  truth("waiter", copy).verify(samples)
  assert_equal 1, yields_in_work.size, "calls"
end

KTAP.test("-p does not take a process for the target whose pid it reuses") do
  need_module
  first, keeper = Array.new(2) { waiter(Ruby.debian) }
  gone = nil
  samples = profile("-p", "#{first.pid},#{keeper.pid}") do
    release(first)
    gone = clock
    release(waiter_with_pid(first.pid, Ruby.debian, env: { "TRUTH" => "" }))
    release(keeper)
  end
  truth("waiter", Ruby.debian).verify(samples)
  assert_equal 0, samples.count { _1["pid"] == first.pid && _1["time_ns"] > gone }, "samples of it"
end

KTAP.test("-a gives a reused pid the layout of its new Ruby") do
  need_module
  rubies = [Ruby.debian, Ruby.conda("3.4")]
  first = waiter(rubies[0], env: { "TRUTH" => "first" })
  gone = nil
  samples = profile("-a", rate: 500, only: "Probe.here") do
    release(first)
    gone = clock
    second = waiter_with_pid(first.pid, rubies[1], env: { "TRUTH" => "second" })
    wait_until("the new process is attached") { attached.include?(second.pid) }
    release(second)
  end
  %w[first second].zip(rubies, samples.partition { _1["time_ns"] < gone }) do |file, ruby, own|
    Truth.load(file, "waiter", ruby).verify(own)
  end
end

KTAP.test("-a covers Rubies of mixed versions, and those that start later") do
  need_module
  early = %w[2.7 3.1 3.4].map { Ruby.stripped(_1) }
  late = %w[3.2 3.3 4.0].map { Ruby.stripped(_1) }
  children = early.to_h { [_1, waiter(_1, env: { "TRUTH" => _1.version })] }
  samples = profile("-a", rate: 500, only: "Probe.here") do
    late.each { children[_1] = waiter(_1, env: { "TRUTH" => _1.version }) }
    wait_until("all are attached") { (children.values.map(&:pid) - attached).empty? }
    versions = sessions[0]["targets"].to_h { [_1["pid"], _1["ruby"]] }
    children.each do |ruby, child|
      assert_match(/\A#{ruby.version}\./, versions[child.pid], "the version in status")
      release(child)
    end
  end
  children.each do |ruby, child|
    Truth.load(ruby.version, "waiter", ruby).verify(samples.select { _1["pid"] == child.pid })
  end
end

{ "a container" => -> { Ruby.debian.contained },
  "a Debian 13 container" => -> { Ruby.debian13 } }.each do |place, interpreter|
  KTAP.test("ticks and uprobes in #{place} have the ids that the caller sees") do
    need_module
    ruby = interpreter.call
    child = waiter(ruby)
    pid = ruby.pid_of(child)
    ids = outer_ids(pid)
    assert_equal pid, ids[1], "pid 1 of the container"

    samples = profile("-p", pid, "-e", "cpu", "-e", "uprobe:rb_yield") { release(child) }
    translate(truth("waiter", ruby), ids).verify(samples)
    assert_equal [pid], yields_in_work.map { _1["pid"] }, "the pid of each call"
  end
end

KTAP.test("-- COMMAND follows a Ruby into the container that it starts") do
  assert_exact "cases/class_names", Ruby.debian13, ids: []
end

KTAP.test("older workers keep their own titles and containers, even one that exits at once") do
  need_module
  titles = %w[first second third fourth fifth].map { "worker #{_1}" }
  master = launch(*Ruby.debian.command(workload("titles"), *titles))
  pids = titles.map { Integer(master.gets).tap { master.puts } }
  containers = %w[a a b].map { _1 * 64 }
  containers.zip(pids) do |id, pid|
    FileUtils.mkdir_p(group = "/sys/fs/cgroup/docker-#{id}.scope")
    File.write("#{group}/cgroup.procs", pid.to_s)
  end
  # The module leaves a process that is younger to the collector.
  sleep 1

  id = start_session("-e", "kprobe:__x64_sys_getppid", "-p", master.pid)
  pids.each_with_index do |pid, i|
    # /proc has nothing left of the second, when its record is drained.
    while_stopped(sessions.first["collector"]) do
      Process.kill(i == 1 ? :USR2 : :USR1, pid)
      wait_until("the worker's exit") { process_state(pid).nil? } if i == 1
    end
    wait_for_records(i + 1)
  end
  rprofctl!("stop", id)
  pids.values_at(0, 2..).each { Process.kill(:USR2, _1) }

  report = rprofctl!("dump", "-f", "text").out
  pids.zip(titles, containers) do |pid, title, container|
    place = container && ", container #{container[0, 12]}"
    title += " long long" if pid == pids.last
    assert_match(/^pid #{pid}#{place}, Ruby [\d.]+: #{title}/, report)
  end
end
