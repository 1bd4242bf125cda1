#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reading the heap of a process that runs, pauses, exits or is corrupt harms neither side.
# cost: 15

require_relative "../lib/heaps"

# Enough entries that a dump lasts while a test acts on it.
MANY = 200_000
# Enough memory that copying it does.
BALLAST_MIB = 200

# Mixed into every test.
module Live
  def large_heap = start_heap("commands").tap { ask(_1, "keep", MANY) }

  def heavy_heap = start_heap("commands").tap { ask(_1, "weigh", BALLAST_MIB) }

  # Too little for a copy of that.
  def cramped = { rlimit_as: (BALLAST_MIB - 50) << 20 }

  def verdict(path) = JSON.parse(`tail -1 #{path}`)

  # A dump that waits for its reader, who has taken only the first line.
  def stalled_dump(child)
    launch(Paths::RPROFCTL, "heap", "dump", "-p", child.pid).tap(&:gets)
  end

  # An rprofctl that is stopped while it holds the process.
  def caught_in_pause(child)
    wait_until("a dump caught in its pause") do
      dump = launch(Paths::RPROFCTL, "heap", "dump", "-p", child.pid, "--pause", "-o", "out.json")
      wait_until("a pause", every: 0.001) { held?(child) || process_state(dump.pid) == "Z" }
      sleep 0.02
      dump.signal(:STOP)
      wait_until("a stop") { %w[T Z].include?(process_state(dump.pid)) }
      held?(child) ? dump : dump.kill && nil
    end
  end

  def held?(child) = thread_states(child.pid) == %w[t]

  def poke(child, address, word)
    File.open("/proc/#{child.pid}/mem", "r+b") { _1.pwrite([word].pack("Q"), address) }
  end

  def peek(child, address)
    File.open("/proc/#{child.pid}/mem", "rb") { _1.pread(8, address).unpack1("Q") }
  end

  # Its memory may be corrupted afterwards, since it never runs again.
  def stop_for_good(child)
    child.signal(:STOP)
    wait_until("a stop") { thread_states(child.pid) == %w[T] }
  end
end

KTAP::Context.include(Live)

KTAP.test "the dump of an idle process is consistent, private, and leaves it alone" do
  child = start_heap("holders")
  stop_for_good child
  before = File.read("/proc/#{child.pid}/schedstat")
  heap! "dump", "-p", child.pid, "-o", "out.json"
  assert_equal before, File.read("/proc/#{child.pid}/schedstat")
  assert_equal [true, true, objects_in(dump_lines("out.json")).size],
               verdict("out.json").values_at("complete", "consistent", "objects")
  assert_equal 0o600, File.stat("out.json").mode & 0o777
end

KTAP.test "valid, refs and roots answer alike from a process and from its dump" do
  child = start_heap("holders")
  seen, pair = %w[SEEN PAIR].map { ask(child, "address", "App::#{_1}") }
  heap! "dump", "-p", child.pid, "--pause", "-o", "out.json"
  [["-p", child.pid, "--pause"], %w[-i out.json]].each do |source|
    assert_match(/\A#{seen} is a live object: Array/, heap!("valid", seen, *source))
    assert_match(/references:\n.*Held::Member, as \.right\n.*App::Pair, as \(class\)\n\z/,
                 heap!("refs", pair, *source))
    holders = heap!("refs", pair, "--to", *source).lines(chomp: true).drop(1).map { _1[18..] }
    assert_equal ["constants, as App::PAIR", "module App, as PAIR"], holders.sort
    kinds = heap!("roots", *source).scan(/^(\S.*): [\d,]+$/).flatten
    ["VM", "globals", "constants", "thread stacks"].each { assert_includes kinds, _1 }
  end
end

KTAP.test "a wrong address is told from a live one" do
  child = start_heap("commands")
  kept = Integer(ask(child, "address", "Commands::KEPT"))
  free = ask(child, "unswept").split[5].tap { ask(child, "collect") }
  { "0x0" => /outside the heap/, "0xffffffffffffffff" => /outside the heap/,
    "0x#{(kept + 8).to_s(16)}" => /inside a slot/, free => /slot is free/ }
    .each do |address, reason|
    result = heap("valid", address, "-p", child.pid)
    assert_match(reason, result.out)
    assert_equal [3, ""], [result.status, result.err]
  end
  %w[refs why].each do |query|
    assert_refused heap(query, "0x1234", "-p", child.pid, "--pause"), 1, /no object at 0x1234/
  end
end

KTAP.test "a GC during a dump is reported, then and whenever the dump is read" do
  child = large_heap
  dump = stalled_dump(child)
  ask child, "collect"
  result = quiet(dump.finish)
  assert_equal 0, result.status
  assert_match(/\Arprofctl: the dump is inconsistent: .*GCs: 1.*--pause\n\z/, result.err)
  assert_equal false, JSON.parse(result.out.lines.last)["consistent"]
end

KTAP.test "a busy process gives a usable dump without --pause, and a consistent one with it" do
  child = start_heap("commands", Ruby.stripped("3.4"))
  ask child, "keep", 20_000
  ask child, "churn"
  result = heap("dump", "-p", child.pid, "-o", "busy.json")
  assert_match(/\Arprofctl: .* ran .*use --pause\n\z/, result.err)
  why = heap("why", "Commands::Entry", "-i", "busy.json")
  assert_match(/\Arprofctl: busy.json: .* ran /, why.err)
  assert_match(/^Commands::KEPT → \[\d+\]$/, why.out)

  # A pause may find one thread amid a change to an object, which it then says.
  3.times do
    heap "dump", "-p", child.pid, "--pause", "-o", "paused.json"
    gcs, torn, missing = verdict("paused.json").values_at("gcs", "torn_objects", "missing_objects")
    assert gcs.zero? && torn + missing <= 2, verdict("paused.json").to_s
  end
end

KTAP.test "--pause waits for the end of a GC" do
  child = start_heap("commands")
  ask child, "keep", 1000
  ask child, "collect_often"
  5.times do
    result = heap("dump", "-p", child.pid, "--pause", "-o", "out.json")
    assert result.status.zero? && !result.err.include?("GC"), result.to_s
  end
end

KTAP.test "the target resumes, with its signals, when rprofctl is killed" do
  child = heavy_heap
  assert_equal "trapped", ask(child, "trap_signal")
  dump = caught_in_pause(child)
  child.signal(:USR1)
  dump.signal(:KILL)
  assert_equal "signalled", child.gets
  assert_equal nil, Process.wait(child.pid, Process::WNOHANG | Process::WUNTRACED)
  assert_equal "done", ask(child, "collect")
  assert_equal [], Dir.children(".")
end

KTAP.test "the target resumes when rprofctl stands still, and the dump says so" do
  child = heavy_heap
  dump = caught_in_pause(child)
  assert_equal "done", ask(child, "collect")
  dump.signal(:CONT)
  assert_match(/the pause was given up/, dump.finish.err)
end

KTAP.test "a pause ends with the copy, and the dump is of that moment" do
  child = large_heap
  dump = launch(Paths::RPROFCTL, "heap", "dump", "-p", child.pid, "--pause",
                env: { "TMPDIR" => "none" }).tap(&:gets)
  ask child, "forget"
  result = quiet(dump.finish)
  assert_equal [0, ""], [result.status, result.err]
  assert_equal MANY, result.out.scan(/"value":"entry \d/).size
  assert_equal [true, 0], JSON.parse(result.out.lines.last).values_at("consistent", "gcs")
end

KTAP.test "with no room for a copy, the pause lasts for the reading but not for a slow reader" do
  child = heavy_heap
  command = [Paths::RPROFCTL, "heap", "dump", "-p", child.pid, "--pause"]
  dump = launch(*command, **cramped).tap(&:gets)
  assert !held?(child), "still paused"
  result = quiet(dump.finish)
  assert_match(/\Arprofctl: there is no room for a copy .* 2\d\d\.\d MiB; it stays.*\n\z/,
               result.err)
  assert_equal true, JSON.parse(result.out.lines.last)["consistent"]
  assert_match(/^ +1 .* Commands::Ballast$/,
               heap("summary", "-p", child.pid, "--pause", **cramped).out)
  result = execute(*command, env: { "TMPDIR" => "none" }, **cramped)
  assert_equal [1, "TMPDIR"], [result.status, result.err[/TMPDIR/]]
end

KTAP.test "a summary and a diff of a process are those of its dump" do
  child = start_heap("holders")
  heap! "dump", "-p", child.pid, "-o", "before.json"
  ask child, "keep", 300
  stop_for_good child
  heap! "dump", "-p", child.pid, "-o", "after.json"
  [[], %w[--pause]].each do |pause|
    assert_equal heap!("summary", "-n", 999, "-i", "after.json"),
                 heap!("summary", "-n", 999, "-p", child.pid, *pause)[/^[\d,]+ objects of.*/m]
    assert_equal heap!("diff", "before.json", "after.json"),
                 heap!("diff", "before.json", "-p", child.pid, *pause)
    assert_equal heap!("roots", "-i", "after.json").lines.grep_v(/String/),
                 heap!("roots", "-p", child.pid, *pause).lines.grep_v(/String/)
  end
  assert_equal 300, row_of(heap!("diff", "-p", child.pid, "before.json"), "Commands::Entry")[0]
end

KTAP.test "a process that was stopped stays stopped" do
  child = start_heap("holders")
  stop_for_good child
  heap! "dump", "-p", child.pid, "--pause", "-o", "out.json"
  wait_until("the stop again") { thread_states(child.pid) == %w[T] }
  child.signal(:CONT)
  assert_equal "done", ask(child, "collect")
end

KTAP.test "--pause refuses a process that another traces" do
  child = start_heap("commands")
  tracer = launch(Fixtures.program("strace"), "-qq", "-o", File::NULL, "-p", child.pid)
  wait_until("strace") { File.read("/proc/#{child.pid}/status")[/TracerPid:\t#{tracer.pid}/] }
  assert_refused heap("summary", "-p", child.pid, "--pause"), 1, /pid #{tracer.pid} is tracing it/
end

KTAP.test "a process that exits in mid-dump leaves a dump that says so" do
  child = large_heap
  dump = stalled_dump(child)
  child.kill
  result = quiet(dump.finish)
  assert_match(/\Arprofctl: pid #{child.pid} exited.* after \d+ objects[^\n]*\n\z/, result.err)
  assert_equal 1, result.status
  assert_equal false, JSON.parse(result.out.lines.last)["complete"]
  assert_refused heap("summary", "-p", child.pid), 1, /no process with pid #{child.pid}/
end

KTAP.test "long work shows its progress" do
  dump = stalled_dump(large_heap)
  sleep 1.2
  assert_match Heaps::PROGRESS, dump.finish.err
end

KTAP.test "a dump that cannot be written is an error, and a closed pipe is none" do
  child = start_heap("commands")
  assert_refused heap("dump", "-p", child.pid, "--pause", "-o", "/dev/full"), 1, /No space left/
  assert_refused heap("dump", "-p", child.pid, "-o", "none/out.json"), 1, /none/
  result = execute("bash", "-o", "pipefail", "-c",
                   "#{Paths::RPROFCTL} heap dump -p #{child.pid} | head -1")
  assert_equal [0, 1], [result.status, result.out.lines.size]
end

KTAP.test "torn and cyclic structures are reported" do
  child = start_heap("holders")
  seen, large, visit = %w[App::SEEN App::LARGE Visit].map { Integer(ask(child, "address", _1)) }
  stop_for_good child
  poke child, seen + 16, 1 << 31 # its length
  poke child, peek(child, large + 16) + 40, 1 << 60 # the end of its entries
  poke child, visit + 16, visit # its superclass
  poke child, visit, peek(child, visit) | (1 << 12) # a singleton, so that the chain is followed

  result = heap("dump", "-p", child.pid, "-o", "out.json")
  assert_match(/inconsistent.*corrupt \(torn objects: 2\b/, result.err)
  torn = objects_in(dump_lines("out.json")).select { _2["torn"] }.keys.map { Integer(_1) }
  assert_equal [seen, large].sort, torn.sort
  assert_match(/unknown/, heap("refs", "0x#{large.to_s(16)}", "-i", "out.json").out)
end

%w[3.1 4.0].each do |version|
  KTAP.test "on #{version}, random damage to objects and their tables ends in a readable dump" do
    child = start_heap("holders", Ruby.stripped(version))
    stop_for_good child
    heap! "dump", "-p", child.pid, "-o", "out.json"
    objects = objects_in(dump_lines("out.json")).keys.map { Integer(_1) }
    random = Random.new(Integer(ENV.fetch("RPROF_SEED", 1)))
    3.times do
      300.times do
        place = objects.sample(random:) + (8 * random.rand(5))
        word = [random.rand(1 << 64), random.rand(1 << 24), objects.sample(random:), place, 0]
        # Half of the time, into whatever the object points to.
        place = peek(child, place) + (8 * random.rand(8)) if random.rand(2).zero?
        poke child, place, word.sample(random:) if (place % 8).zero? && place < 1 << 47
      rescue Errno::EIO
        next
      end
      result = heap("summary", "-p", child.pid)
      # The damage may also hit what a Ruby is recognised by.
      break assert_refused(result, 1, /unsupported Ruby|not started/) if result.out.empty?

      assert_match(/\Arprofctl: the dump is inconsistent[^\n]*\n\z/, result.err)
      assert_equal 0, result.status
    end
  end
end
