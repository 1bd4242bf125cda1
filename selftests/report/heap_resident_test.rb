#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# heap summary -p accounts for the resident size as the kernel, GC.stat and malloc itself do.
# cost: 5

require_relative "../lib/heaps"

MIB = 1 << 20
# Of which an idle thread touches next to nothing.
VM_STACK = MIB
PARTS = { live: "live slots", free_slots: "free slots", held: "held by objects", used: "other use",
          free: "free inside malloc", jit: "JIT code", stacks: "stacks", files: "files",
          rest: "the rest" }.freeze

# Mixed into every test.
module Resident
  def with_extension(env = {})
    ruby = Ruby.stripped("3.4")
    headers = Dir["#{File.dirname(Ruby.conda('3.4').path, 2)}/include/ruby-*/{,*linux*}"]
    library = heap_library("native", *headers.map { "-I#{_1}" })
    start_heap("bloat", ruby, env: { "NATIVE" => library, **env })
  end

  # The resident bytes of the mappings that the block picks by their addresses and their name.
  def resident_in(pid)
    File.read("/proc/#{pid}/smaps").scan(/^(\h+)-(\h+)(?: \S+){4} *(.*)\n(?:.*\n)*?Rss: +(\d+)/)
        .sum { |from, to, name, kib| yield(from.hex...to.hex, name) ? kib.to_i << 10 : 0 }
  end

  # Of the threads that there are. Ruby also keeps stacks for fibers to come.
  def stacks_of(pid)
    pointers = Dir["/proc/#{pid}/task/*/syscall"].map { File.read(_1).split[-2].hex }
    resident_in(pid) { |range, _| pointers.any?(range) }
  end

  def numbers(child, command) = ask(child, command).split.map { Integer(_1) }

  def rollup(pid, key) = File.read("/proc/#{pid}/smaps_rollup")[/^#{key}: +(\d+)/, 1].to_i << 10

  # The first reading brings in a few pages of files.
  def account(pid, *options)
    heap "valid", "0x0", "-p", pid
    summary = heap!("summary", "-p", pid, *options)
    parts = PARTS.transform_values { number(assert_match(/^ +([\d,]+) .*%  #{_1}/, summary)[1]) }
    assert_near rollup(pid, "Rss"), parts.values.sum, MIB / 2, "resident"
    parts.merge(summary:)
  end

  def assert_near(truth, found, margin, what)
    note "#{what}: #{found}, and in truth #{truth}"
    assert (truth - found).abs <= margin, "#{what}: #{found} is not within #{margin} of #{truth}"
  end

  # malloc also counts blocks that nobody has touched, and Ruby starts with some. So this takes what
  # is in use from where it stood at the first call.
  def assert_malloc(child, *options, new_threads: 0)
    used, free = numbers(child, "totals")
    account(child.pid, *options).tap do |parts|
      found = parts[:held] + parts[:used]
      @untouched ||= (used - found).tap { assert _1.between?(0, 3 * MIB), "#{_1} are untouched" }
      assert_near used - @untouched - (new_threads * VM_STACK), found,
                  MIB + (used / 50), "in use"
      assert_near free, parts[:free], MIB + (free / 50), "free"
    end
  end
end

KTAP::Context.include(Resident)

%w[glibc jemalloc].each do |malloc|
  # jemalloc is to give nothing back meanwhile.
  env = lambda do |test|
    malloc == "glibc" ? {} : { "LD_PRELOAD" => test.jemalloc, "MALLOC_CONF" => "dirty_decay_ms:-1" }
  end

  KTAP.test "under #{malloc}, what is used and free is what it says, and fragmentation is named" do
    child = with_extension(env[self])
    before = assert_malloc(child)
    ask child, "strings", 10, (2 * MIB) - 1
    ask child, "blocks", 1000, 10_000, 1
    parts = assert_malloc(child)
    assert_near 20 * MIB, parts[:held] - before[:held], MIB / 10, "held by Strings"
    assert !parts[:summary].include?("fragmentation"), parts[:summary]

    ask child, "fragment"
    assert_match(/^fragmentation: #{malloc}.* keeps 3\d\.\d MiB that nothing uses; try/,
                 assert_malloc(child, "--pause", new_threads: 4)[:summary])
  end

  KTAP.test "under #{malloc}, small blocks that are free are counted" do
    child = with_extension(env[self])
    assert_malloc child
    ask child, "blocks", 300_000, 70, 10
    assert assert_malloc(child)[:free] > 18 * MIB, "too little is free"
  end

  KTAP.test "under #{malloc}, an object is found two blocks deep in an extension" do
    child = with_extension(env[self])
    ask child, "hide"
    assert_equal "Commands::KEPT → [0] → Commands::Survivor (scanned)",
                 path_to("Commands::Survivor", "--pause", "-p", child.pid)
  end
end

Ruby.versions(%w[2.7 3.4], %w[2.6 3.1 3.3 4.0]).each do |version|
  KTAP.test "on #{version}, live and free slots are those of GC.stat, and sparse pages are named" do
    child = start_heap("bloat", Ruby.stripped(version))
    ask child, "thin_out"
    live, all = numbers(child, "slots")
    parts = account(child.pid)
    assert_near live, parts[:live], live / 100, "live slots"
    assert_near all - live, parts[:free_slots], all / 50, "free slots"
    assert_match(/^fragmentation: Ruby keeps 2\d\.\d MiB of slots/, parts[:summary])
  end
end

KTAP.test "JIT code, stacks and files are told apart" do
  child = start_heap("bloat", Ruby.stripped("3.4"), env: { "RUBY_YJIT_ENABLE" => "1" })
  before = [stacks_of(child.pid), account(child.pid)[:stacks]]
  ask child, "recurse", 1000
  jit, = numbers(child, "jit_bytes")
  parts = account(child.pid)
  assert jit.positive?, "nothing is compiled"
  assert_near jit, parts[:jit], 0, "JIT code"
  assert_near stacks_of(child.pid) - before[0], parts[:stacks] - before[1], 8192, "the new stack"
  assert_near resident_in(child.pid) { _2.start_with?("/", "[v") }, parts[:files], MIB / 2, "files"
end

KTAP.test "a fork shares what neither side has written since, also after a pause" do
  parent = start_heap("bloat")
  ask parent, "strings", 20, MIB
  assert_match(/^0 B of that is shared with its parent/, account(parent.pid)[:summary])
  pid = Integer(ask(parent, "split"))
  wait_until("an idle fork") { thread_states(pid) == %w[S] }
  before = rollup(pid, "Private_Dirty")
  parts = account(pid, "--pause")
  assert_near before, rollup(pid, "Private_Dirty"), MIB / 4, "its own memory after the pause"
  shared = assert_match(/^([\d.]+) MiB of that is shared with its parent/, parts[:summary])[1]
  assert_near rollup(pid, "Anonymous") - rollup(pid, "Private_Dirty"), shared.to_f * MIB, MIB / 4,
              "shared"
  assert_near 28 * MIB, parts[:held], MIB, "held by objects"
  dumps = [[], %w[--pause]].map { heap!("dump", "-p", pid, *_1).lines[1..-2] }
  assert dumps.uniq.one?, "the copy is not the process: #{dumps.reduce(:-).first}"
ensure
  Process.kill(:KILL, pid) if pid
end

KTAP.test "on musl, what Strings hold is in use, and leaves little for the rest" do
  child = start_heap("bloat", Ruby.musl("3.1", "shared"))
  before = account(child.pid)
  ask child, "strings", 20_000, 1000
  ask child, "fragment"
  parts = account(child.pid)
  assert_near 22_000_000, parts[:held] - before[:held], MIB / 2, "held by Strings"
  assert_near before[:rest], parts[:rest], MIB, "the rest"
  assert parts[:free] > before[:free] + MIB, parts[:summary]
end
