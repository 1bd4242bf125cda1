#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --native gives whole native stacks among the Ruby frames, and the kernel's frames inside them.
# kernels: 6.1
# make: layers plugins
# cost: 80

require_relative "../lib/targets"

LAYERS = "#{Paths::BUILD}/layers.so".freeze
GAP = "(unknown: native frames missing)"
# What workloads/layers.rb has on its stack, but for the VM and libc, outermost first.
DESCENT = ["Object#work", "Object#descend", "Array#each", "block in Object#descend",
           "Layers.call_back", "layers_call_back", "block (2 levels) in Object#descend",
           "Layers.relay", "layers_relay", "Layers.sort", "layers_sort", "layers_aligned",
           "layers_compare", "layers_handle"].freeze
READER = <<~RUBY
  def fill(zero, buffer) = loop { zero.sysread(1 << 22, buffer) }
  $stdout.sync = true
  puts "ready"
  fill(File.open("/dev/zero"), +"")
RUBY

# Mixed into every test.
module Native
  def start_layers(ruby, place, doing, *options)
    need_module
    launch(*ruby.command(*options, workload("layers"), LAYERS, place, doing)).tap(&:gets)
  end

  def go_on(child) = child.puts || child.gets

  def assert_most(samples, what, &)
    count = samples.count(&)
    assert count > samples.size / 2, "only #{count} of #{samples.size} #{what}:\n#{samples.last}"
  end

  def whole?(sample) = kinds(sample).last == "native" && !labels(sample).include?(GAP)

  def assert_descends(sample, innermost)
    assert whole?(sample), "not whole: #{labels(sample)}"
    wanted = [*DESCENT, innermost]
    assert_equal(wanted, labels(sample).reverse.select { wanted.include?(_1) })
  end

  # libc's functions go by many names, and a stripped file's by none, so they only count. The
  # innermost comes first.
  def gdb_frames(tid)
    text = execute!(Fixtures.program("gdb"), "-nx", "-batch", "-iex", "set auto-load off",
                    "-iex", "set debug-file-directory", "-p", tid, "-ex", "set backtrace past-main",
                    "-ex", "set backtrace past-entry", "-ex", "bt").out
    frames = text.scan(/^#\d+ +(?:0x(\h+) (?:\[PAC\] )?in )?(.*)/)
    # It reads on past a stack's end. On arm64, a fiber's first function has its own start there.
    frames.pop while frames.last[1] == "?? ()"
    inner, outer = frames.last(2).map { |address, _| address.to_s.hex }
    frames.pop if text.include?("Backtrace stopped") && (inner - outer).between?(1, 64)
    frames.map do |_, frame|
      frame.match?(/signal handler|libc\.so|\A_start|\A\?\? /) ? "any" : frame[/\w+/]
    end
  end

  def like_gdb(sample, names)
    frames = sample["frames"].select { _1["kind"] == "native" }
    frames.zip(names).map { |frame, name| name == "any" ? name : frame["label"] }
  end
end

KTAP::Context.include(Native)

# One session serves all three, as it takes seconds to make libruby's table under emulation.
KTAP.test("frames are in gdb's order, in a thread and a fiber, at a probe and in a wait") do
  children = %w[main thread fiber].map { start_layers(Ruby.recent, _1, "wait") }
  children.each { go_on _1 }
  capture("-p", children.map(&:pid).join(","), "--native", "-e", "wall",
          "-e", "uprobe:#{LAYERS}:layers_wait", rate: 9) { children.each { go_on _1 } }

  waits = records_with("layers_wait").group_by { _1["pid"] }
  children.each do |child|
    probed, asleep = waits.fetch(child.pid).partition { _1["event"] != "wall" }
    asleep.select! { _1["fields"]["state"] == "blocked" }
    assert_equal 1, probed.size, "calls of layers_wait"
    assert asleep.size >= 2, "a wait from before the session and one in it: #{asleep.size}"
    [*probed, *asleep].each { assert_descends _1, "layers_wait" }
    truth = gdb_frames(probed.first["tid"])
    asleep.each { assert_equal truth, like_gdb(_1, truth) }
  end
  call = waits.values.flatten.first["frames"].find { _1["label"] == "layers_relay" }
  source = "#{Paths::WORKLOADS}/layers.c"
  assert_equal [source, line_of(source, 'rb_intern("sort")')],
               [File.expand_path(call["path"]), call["line"]]
end

KTAP.test("stacks are whole through YJIT, the vDSO and a library that is loaded later") do
  child = start_layers(Ruby.yjit, "thread", "spin", "--yjit-call-threshold=2")
  samples = profile("-p", child.pid, "--native", rate: 99) do
    child.puts
    wait_until("the table of the extension") do
      rprofctl!("dump", "-f", "folded").out.include?("layers_handle")
    end
    wait_for_records sessions.dig(0, "events", 0, "records") + 100
  end
  samples = samples.last(100)
  samples.each { assert_descends _1, "layers_spin" }
  assert_most(samples, "go through YJIT's code") { labels(_1).include?("(generated code)") }
  assert samples.any? { |one| one["frames"].any? { _1["path"] == "[vdso]" } }, "no vDSO"
  unnamed = labels(samples.last).grep(/\A(libruby|ruby\+)/)
  assert unnamed.any? && unnamed.all?(/\A(libruby\.so[.\d]+|ruby)\+0x\h+\z/), "labels: #{unnamed}"

  folded = rprofctl!("dump", "-f", "folded").out.lines.find { _1.include?("layers_handle") }
  assert_match(/;#{Regexp.escape(DESCENT.drop(1).first(10).join(';'))};/, folded)
end

KTAP.test("a library that takes the addresses of another gets its own names and table") do
  need_module
  child = launch(*Ruby.debian.command(workload("plugins"), Paths::BUILD))
  first = child.gets
  samples = profile("-p", child.pid, "--native", rate: 99) do
    wait_for_records 20
    assert_equal first, go_on(child), "the address of the second library's function"
    wait_until("the second library's name") do
      rprofctl!("dump", "-f", "folded").out.match?(/Object#second;.*;spin_2/)
    end
    wait_for_records sessions.dig(0, "events", 0, "records") + 30
  end
  assert_most(samples.first(20), "are in the first") { (labels(_1) & %w[spin_1 Object#first])[1] }
  assert_most(samples.last(30), "are in the second") { whole?(_1) && labels(_1)[0] == "spin_2" }
  assert_equal([], samples.last(30).select { labels(_1).include?("spin_1") })
  # A look between the two finds the addresses empty, and then there is nothing to say.
  misnamed = samples.count { (labels(_1) & %w[spin_1 Object#second])[1] }
  assert misnamed.zero? || rprofctl!("dump").out.include?("loaded a library where it had unloaded"),
         "#{misnamed} samples have the first library's name, without a notice"
end

KTAP.test("time in a system call has the kernel's frames, innermost first") do
  need_module
  child = launch(*Ruby.debian.command("-e", READER)).tap(&:gets)
  samples = sample(child, 200, "--native")
  # Bytecode comes inside the interpreter's frame, so it is innermost for a tick there.
  order = /\A(kernel )*(ruby )*native (?!.*kernel)/
  samples.each { assert_match(order, "#{kinds(_1).join(' ')} ", "order") }
  assert_equal([], samples.reject { whole?(_1) }.map { labels(_1) }, "stacks that are not whole")
  path = ["read_zero", "vfs_read", Processor::KERNEL_ENTRY, "read", "IO#sysread", "Object#fill"]
  assert_most(samples, "go through #{path}") { (labels(_1) & path) == path }
end

KTAP.test("a stack that cannot be finished keeps its Ruby frames, and marks the gap") do
  need_module
  ruby = Ruby.musl("3.1", "shared")
  samples = sample(launch(*ruby.command("-e", READER)).tap(&:gets), 100, "--native")
  assert_equal([], samples.reject { labels(_1).include?(GAP) }.map { labels(_1) })
  assert_most(samples, "have Ruby's frames") do |one|
    (labels(one) & %w[IO#sysread Object#fill <main>]) == %w[IO#sysread Object#fill <main>]
  end
end

KTAP.test("without --native there are no native or kernel frames") do
  need_module
  child = launch(*Ruby.debian.command("-e", READER)).tap(&:gets)
  assert_equal %w[cfunc ruby], sample(child, 100).flat_map { kinds(_1) }.uniq.sort
end
