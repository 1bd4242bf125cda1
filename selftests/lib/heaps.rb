# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Starts the workloads of workloads/heap, and reads their heaps. That needs no module.

require_relative "fixtures"

# Mixed into every test.
module Heaps
  # Those that the Rails tests run on, and the others. All are stripped.
  MAIN = %w[3.1 3.4 4.0].freeze
  ALL = Ruby.versions(MAIN).freeze
  PROGRESS = /^rprofctl: reading the (?:heap|dump): \d+%\n/
  YAMA = "/proc/sys/kernel/yama/ptrace_scope"

  def need_ptrace
    return if Process.euid.zero? || !File.exist?(YAMA) || File.read(YAMA).to_i.zero?

    skip "needs root, or kernel.yama.ptrace_scope=0, to read another process"
  end

  def start_heap(name, ruby = Ruby.debian, env: {})
    need_ptrace
    child = launch(*ruby.command("-W0", workload("heap/#{name}"), gems: name == "rails"), env:)
    assert_equal "ready", child.gets
    child.tap { settle(child) }
  end

  def jemalloc
    Dir["#{Processor::LIBRARIES}/libjemalloc.so.2"].first || KTAP.missing("no libjemalloc2")
  end

  # Builds workloads/heap/NAME.c in the test's directory.
  def heap_library(name, *flags)
    skip "this guest has no compiler" if Ruby.foreign?
    File.expand_path("#{name}.so").tap do |library|
      execute!("cc", "-shared", "-fPIC", *flags, "-o", library,
               "#{Paths::WORKLOADS}/heap/#{name}.c")
    end
  end

  # Has the workload carry out a command of workloads/heap/commands.rb, and returns its answer.
  def ask(child, *command)
    child.puts command.join(" ")
    child.gets.tap { settle(child) unless _1 == "busy" }
  end

  def thread_states(pid)
    Dir["/proc/#{pid}/task/*"].filter_map { process_state(File.basename(_1)) }.uniq
  end

  def settle(child) = wait_until("an idle process") { thread_states(child.pid) == %w[S] }

  # On a loaded machine, any command may take long enough to show its progress.
  def heap(*args, **options) = quiet(rprofctl("heap", *args, **options))

  def quiet(result) = result.tap { result.err = result.err.gsub(PROGRESS, "") }

  # The output of a command that has nothing to remark.
  def heap!(*args, **options)
    result = heap(*args, **options)
    assert_equal [0, ""], [result.status, result.err], "heap #{args.join(' ')}"
    result.out
  end

  def dump_lines(path) = File.foreach(path, encoding: "UTF-8").map { JSON.parse(_1.scrub) }

  def objects_in(lines)
    lines.select { _1["address"] && _1["type"] != "SHAPE" }.to_h { [_1["address"], _1] }
  end

  # The first path that `heap why` shows.
  def path_to(subject, *source) = heap!("why", subject, *source).lines.grep_v(/held like/)[0].chomp

  def number(text) = Integer(text.delete(",+"))

  # The numbers in the row of a table that ends in `name`.
  def row_of(table, name)
    cells = assert_match(/^((?: +[-+]?[\d,]+){4})  #{Regexp.escape(name)}$/, table)[1]
    cells.split.map { number(_1) }
  end
end

KTAP::Context.include(Heaps)
