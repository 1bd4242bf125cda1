#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# No cache line that one CPU writes in a handler is touched by another CPU in a handler.
# tools/qemu/tracer.c sees every load and store.
#
# CPUs do share what this never reaches: the doorbell, the count of gaps in a full ring and, in
# alloc, a process's lock, the table of processes and the memory for tracked objects.
# kernels: 6.12
# guest: -l
# make: tracer kselftest-%
# cost: 25

require_relative "../lib/rprofctl"

DIR = "/dev/job"
CPUS = [0, 1].freeze
STACK_SIZE = 16 * 1024

# The functions that the kernel calls in rprof.ko.
HANDLERS = %w[tick on_switch on_call on_timed_call on_return uprobe_hit watchpoint_hit].freeze
# Two of the benchmark's module, of which only the second shares.
CONTROLS = %w[write_own_ring write_shared_ring].freeze
EVENTS = ["-e", "cpu", "-e", "wall", "-e", Processor.kprobe("getppid"), "-e", "raise", "-e", "gc",
          "-e", Processor.kprobe("getuid"), "--slower-than", "1ns", "-e", "uprobe:rb_ary_rotate",
          "--if", "$arg1 == 1", "-e", "method:Object#probed", "--capture", "count=count",
          "-e", "alloc", "-c", "16"].freeze

# One round is far from filling a quarter of a ring, at which the CPUs do share the doorbell.
WORKLOAD = <<~RUBY
  def probed(count) = [Process.ppid, Process.uid].rotate!(count)
  puts "ready"
  while $stdout.flush && $stdin.gets
    8.times { |count| probed(count % 2) && (raise "expected" rescue nil) }
    GC.start(full_mark: false)
    puts "done"
  end
RUBY

Touch = Struct.new(:function, :cpu, :line, :pc, :written)

# Addresses and names, read once: the whole of kallsyms is slow under emulation.
def symbols
  @symbols ||= execute!("grep", "-E", ' [tT] (__switch_to_asm$|.*\[rprof)', "/proc/kallsyms")
               .out.lines.to_h { |line| line.split.then { |at, _, name| [name, at.hex] } }
end

def place(address)
  @kallsyms ||= File.readlines("/proc/kallsyms").sort!
  after = @kallsyms.bsearch_index { |line| line.hex > address } || 0
  at, _, name = @kallsyms[after - 1].split
  format("%<name>s+%<by>#x", name:, by: address - at.hex)
end

def describe(touch)
  "#{touch.function} on CPU #{touch.cpu} #{touch.written ? 'writes' : 'reads'} " \
    "#{touch.line.to_s(16)} at #{place(touch.pc)}"
end

def start_tracing
  addresses = symbols.fetch_values("__switch_to_asm", *HANDLERS, *CONTROLS)
  File.write("#{DIR}/new", addresses.map { |at| at.to_s(16) }.join(" "))
  File.rename("#{DIR}/new", "#{DIR}/entries")
  # The tracer looks whenever it meets new code, as in a new process.
  wait_until("tracing") { execute!("true") && File.exist?("#{DIR}/trace") }
end

# Each distinct call: its function, CPU, stack and touches.
def calls
  File.readlines("#{DIR}/trace").select { |line| line.end_with?("\n") }.uniq.map do |line|
    function, cpu, stack, *words = line.split
    [symbols.key(function.hex), cpu.to_i, stack.hex / STACK_SIZE, words]
  end
end

# A task that moves takes its stack and its task_struct along, which is no sharing. The targets
# are pinned, so none of their calls is left out.
def touches
  settled = calls.group_by { |_, _, stack| stack }.values
                 .select { |same| same.uniq { |_, cpu| cpu }.one? }
  settled.flatten(1).flat_map do |name, cpu, _, words|
    words.map { |word| Touch.new(name, cpu, word[1..].hex, word[-16..].hex, word[0] == "w") }
  end.uniq
end

# Whether each function has been seen to write on each CPU.
def covered?(touches, functions)
  (functions.product(CPUS) - touches.select(&:written).map { [_1.function, _1.cpu] }).empty?
end

def shared(touches, functions)
  touches.select { |touch| functions.include?(touch.function) }.group_by(&:line).values
         .select { |same| same.any?(&:written) && same.uniq(&:cpu).size > 1 }.flatten
end

def start_workloads
  CPUS.map { |cpu| launch("taskset", "-c", cpu, "ruby", "--disable-gems", "-e", WORKLOAD) }
      .each(&:gets)
end

def play_rounds(children) = 3.times { children.each(&:puts).each(&:gets) }

KTAP.test "CPUs share no written line in any handler, and the tracer would see one", timeout: 500 do
  need_module
  skip "needs the tracer; selftests/run gives it a guest with one" unless File.directory?(DIR)
  skip "lockdep and KASAN write shared lines of their own in each handler" if KTAP::DEBUG_KERNEL
  execute! "insmod", "#{File.dirname(Paths::MODULE)}/kselftest/bench/overhead/rprof_bench.ko"
  children = start_workloads
  start_session(*EVENTS, "-p", children.map(&:pid).join(","))
  # A process enters alloc's table at its first refill, which follows the first round's GC at the
  # latest. That one write is shared.
  play_rounds(children)
  start_tracing
  File.read("/sys/kernel/debug/rprof_bench/together")

  all = wait_until("every handler on every CPU") do
    play_rounds(children)
    touches.then { |seen| seen if covered?(seen, HANDLERS + CONTROLS) }
  end
  assert_equal [], sessions.first["events"].select { _1["records"].zero? }, "silent events"

  assert_equal [], shared(all, CONTROLS.first(1)).map { describe(_1) }, "lines of the per-CPU ring"
  assert shared(all, CONTROLS.last(1)).any?, "the locked buffer seems to share nothing"
  assert_equal [], shared(all, HANDLERS).map { describe(_1) }, "shared lines"
end
