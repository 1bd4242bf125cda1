#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# `rprofctl snapshot` says what each thread waits for, on each Ruby. It needs no module.
# cost: 10
# make: tools

require_relative "../lib/targets"

# Mixed into every test.
module Waits
  def snapshot(pid) = parse_jsonl(rprofctl!("snapshot", "-p", pid, "-f", "jsonl").out)

  # Two snapshots in a row must agree, since a thread passes through short waits on its way.
  def at_rest(pid)
    wait_until("the threads rest") do
      first, second = Array.new(2) { snapshot(pid).map { _1.except("time_ns") } }
      first if first == second && first.all? { _1.dig("fields", "state") == "blocked" }
    end
  end

  def place(frame) = frame.values_at("path", "line").join(":")

  def waits(pid)
    snapshot(pid).to_h do |thread|
      state, what = thread["fields"].values_at("state", "waits_for")
      [thread["thread"], [state, what&.gsub(/0x\h+|\d+/, "N")]]
    end
  end
end

KTAP::Context.include(Waits)

EXPECTED = {
  "left" => ["blocked", "Mutex N held by thread N (right)"],
  "right" => ["blocked", "Mutex N held by thread N (left)"],
  "behind" => ["blocked", "Mutex N held by thread N (left)"],
  "joiner" => ["blocked", "the end of thread N (left)"],
  "reader" => ["blocked", "descriptor N (pipe:[N])"],
  "selector" => ["blocked", "descriptor N (pipe:[N]), descriptor N (pipe:[N])"],
  "napper" => ["blocked", "the end of a sleep"],
  "popper" => ["blocked", "another thread to end its sleep"]
}.freeze

Ruby.series.each do |version|
  KTAP.test "each wait and the deadlock are named on stripped #{version}" do
    child = launch(*Ruby.stripped(version).command(workload("hung"))).tap(&:gets)
    wait_until("the threads rest") { waits(child.pid).values.all? { _1.first == "blocked" } }
    assert_equal EXPECTED, waits(child.pid).slice(*EXPECTED.keys)

    text = rprofctl!("snapshot", "-p", child.pid).out
    assert_equal 1, text.scan("deadlock").size, text
    assert_match(/deadlock.*\(left\) waits for Mutex.*\(right\), which waits for.*\(left\)/, text)

    child.puts
    wait_until("one spinner waits for the other") do
      waits(child.pid).slice("spin 0", "spin 1").values.sort_by(&:first) ==
        [["gvl", "the GVL held by thread N (spin N)"], ["running", nil]]
    end
  end
end

M_N = { "RUBY_MN_THREADS" => "1" }.freeze

[*Ruby.series.product([{}]), *%w[3.3 4.0].product([M_N])].each do |version, env|
  KTAP.test "a wait has its own kind on stripped #{version} #{env.keys.join}".strip do
    child = launch(*Ruby.stripped(version).command("-W0", workload("wait_kinds")), env:).tap(&:gets)
    child.puts
    count = Integer(child.gets)
    threads = at_rest(child.pid).to_h { [_1["thread"], _1["fields"]] }
    assert_equal count, threads.size
    assert_equal({}, threads.reject { |name, fields| name.start_with?("#{fields['wait']} ") })
    assert_equal(["a child process"],
                 threads.values_at("io wait", "io detach", "io main").map { _1["waits_for"] }.uniq)
    assert_match(/\Adescriptor \d+ \(pipe/, threads.dig("io read", "waits_for"))
  end
end

FIBER_WAITS = {
  "io_read" => ["io", "descriptor N (pipe:[N])"],
  "lock_mutex" => ["lock", "a Mutex"],
  "sleep_queue" => ["sleep", "another fiber or thread to wake it"],
  "sleep_condition" => ["sleep", "another fiber or thread to wake it"]
}.freeze

(Ruby.series - %w[2.6 2.7]).each do |version|
  KTAP.test "each parked fiber has its wait and its own backtrace on stripped #{version}" do
    child = launch(*Ruby.stripped(version).command("-W0", workload("parking")))
    truth = JSON.parse(child.gets)
    fibers = snapshot(child.pid).select { _1.dig("fields", "state") == "parked" }
    assert_equal [[child.pid, child.pid]], fibers.map { _1.values_at("pid", "tid") }.uniq

    truth.each do |name, (address, backtrace)|
      fiber = fibers.delete(fibers.find { _1.dig("fields", "fiber").hex == address.hex })
      wait, what = fiber["fields"].values_at("wait", "waits_for")
      assert_equal FIBER_WAITS[name], [wait, what.gsub(/\d+/, "N")], name
      assert_equal backtrace.map { _1[/.*?:\d+/] }, fiber["frames"].map { place(_1) }, name
    end
    assert_equal [[nil, "another fiber to resume it"]],
                 fibers.map { _1["fields"].values_at("wait", "waits_for") }, "the Enumerator's"
    assert_match(/, fiber #{truth.dig('lock_mutex', 0)}: parked, waits for a Mutex$/,
                 rprofctl!("snapshot", "-p", child.pid).out)
  end
end

%w[2.6 2.7 3.4].each do |version|
  KTAP.test "a fiber that has resumed another is shown on stripped #{version}" do
    script = "def inner; $stdout.syswrite($/); sleep; end; Fiber.new { inner }.resume"
    child = launch(*Ruby.stripped(version).command("-e", script)).tap(&:gets)
    thread, *fibers = snapshot(child.pid)
    assert labels(thread).include?("Object#inner"), thread.to_s
    assert_equal [["Fiber#resume", "<main>"]], fibers.map { labels(_1) }
  end
end

KTAP.test "the reads for a crowd of threads grow as their number does" do
  few, many = [100, 1000].map do |count|
    child = launch(*Ruby.debian.command("-e", <<~RUBY)).tap(&:gets)
      lock = Mutex.new
      keeper = Thread.new { lock.lock && sleep }.tap { _1.name = "keeper" }
      Thread.pass until lock.locked?
      waits = [proc { sleep }, proc { lock.lock }, proc { keeper.join }]
      threads = Array.new(#{count}) { Thread.new(&waits[_1 % 3]) }
      Thread.pass until threads.all?(&:stop?)
      $stdout.syswrite "\\n"
      $stdin.read
    RUBY
    waited = at_rest(child.pid).count { _1.dig("fields", "waits_for").end_with?("(keeper)") }
    assert_equal count * 2 / 3, waited, "threads that wait for the keeper"
    # A process is charged with the reads of the children that it has waited for.
    io = execute!("sh", "-c", '"$0" snapshot -p "$1" >/dev/null; cat /proc/$$/io',
                  Paths::RPROFCTL, child.pid).out
    Integer(io[/^syscr: (\d+)/, 1])
  end
  assert many < 11 * few, "#{few} reads for 100 threads, and #{many} for 1,000"
end

KTAP.test "a master's workers are shown once each, and its other children not at all" do
  master = launch(*Ruby.debian.command("-e", <<~'RUBY'))
    $stdout.sync = true
    2.times { fork { fork; puts $$; sleep } }
    spawn("sh", "-c", "ruby --disable-gems -e 'puts $$; $stdout.flush; sleep'; true")
    spawn("sleep", "3600")
    fork { exit! }
    sleep
  RUBY
  pids = [master.pid] + Array.new(5) { Integer(master.gets) }
  result = rprofctl!("snapshot", "-p", "#{master.pid},#{pids.last}", "-f", "jsonl")
  assert_equal [pids.sort, ""], [parse_jsonl(result.out).map { _1["pid"] }.sort, result.err]
end

KTAP.test "threads and children that come and go are not taken for parked threads" do
  child = launch(*Ruby.stripped("4.0").command(workload("spawner"))).tap(&:gets)
  100.times do
    result = rprofctl!("snapshot", "-p", child.pid, "-f", "jsonl")
    assert_equal ["", []], [result.err, parse_jsonl(result.out).select { _1["tid"].zero? }]
  end
end
