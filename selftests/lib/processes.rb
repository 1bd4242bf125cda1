# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test run programs and wait for conditions, and leaves none of its programs running.

require_relative "ktap"

# Mixed into every test.
module Processes
  def self.children(pid) = File.read("/proc/#{pid}/task/#{pid}/children").split.map(&:to_i)

  # Far above any wait on an emulated, loaded CPU.
  PATIENCE = 90 * KTAP::SLOWNESS

  # A program that has ended. `status` is a shell's: 128 + N after signal N.
  Result = Struct.new(:out, :err, :status) do
    def to_s = "exit status #{status}\n#{err}"
  end

  # A running program, with pipes to its stdin and from its stdout and stderr.
  class Child
    attr_reader :pid

    def initialize(command, env, options)
      (stdin, @in), (@out, stdout), (errors, stderr) = Array.new(3) { IO.pipe }
      @pid = Process.spawn(env, [command.first] * 2, *command.drop(1),
                           in: stdin, out: stdout, err: stderr, pgroup: true, **options)
      @errors = Thread.new { errors.read.tap { errors.close } }
    ensure
      [stdin, stdout, stderr].each(&:close)
    end

    def puts(line = "") = @in.puts(line)

    def gets = @out.gets(chomp: true) || raise(KTAP::Failure, "no more output: #{finish}")

    def signal(name) = Process.kill(name, pid)

    def children = Processes.children(pid)

    # The pid of its only child.
    def offspring = Integer(children.join(" "))

    # Closes stdin, and waits for the program and the end of its output.
    def finish
      @finish ||= begin
        @in.close
        text = [@out.read, @errors.value].each { |each| each.force_encoding("UTF-8") }
        @out.close
        status = Process.wait2(pid).last
        Result.new(*text, status.exitstatus || (128 + status.termsig))
      end
    end

    def kill
      return if @finish

      Process.kill(:KILL, -pid)
      Process.wait(pid)
    rescue Errno::ESRCH, Errno::ECHILD
      nil
    end
  end

  # Starts a program, without a shell. Options are those of Process.spawn.
  def launch(*command, env: {}, **options)
    Child.new(command.map(&:to_s), env, options).tap { |child| defer { child.kill } }
  end

  def execute(*command, **options) = launch(*command, **options).finish

  def execute!(*command, **options)
    result = execute(*command, **options)
    assert result.status.zero?, "#{command.join(' ')}: #{result}"
    result
  end

  # As in a record's time_ns.
  def clock = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  # Returns the block's first true value.
  def wait_until(what, every: 0.05)
    deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + PATIENCE
    until (value = yield)
      assert Process.clock_gettime(Process::CLOCK_MONOTONIC) < deadline, "never happened: #{what}"
      sleep every
    end
    value
  end

  # The state letter in /proc, or nil when there is no such process.
  def process_state(pid)
    File.read("/proc/#{pid}/stat")[/.*\) (\S)/m, 1]
  rescue Errno::ENOENT, Errno::ESRCH
    nil
  end

  def while_stopped(pid)
    Process.kill(:STOP, pid)
    wait_until("#{pid} stops") { process_state(pid) == "T" }
    yield
  ensure
    Process.kill(:CONT, pid)
  end
end

KTAP::Context.include(Processes)
