#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# uprobe: changes no result, and counts each call once: at any instruction, in any version of a
# symbol, and whenever the library is loaded.
# kernels: 6.12
# cost: 25

require_relative "../lib/doings"

# Mixed into every test.
module Libraries
  def self.build(test)
    @build ||= Dir.mktmpdir.tap do |dir|
      File.write("#{dir}/versions", "OLD {}; NEW {} OLD;")
      test.execute! "as", "#{Paths::WORKLOADS}/probed.s", "-o", "#{dir}/probed.o"
      test.execute! "ld", "-shared", "--eh-frame-hdr", "--version-script=versions", "probed.o",
                    "-o", "libprobed.so.1", chdir: dir
    end
  end

  def library = "#{Libraries.build(self)}/libprobed.so.1"

  def c_caller = launch(*Ruby.debian.command(workload("c_calls"))).tap(&:gets)

  def call(child, name, *numbers)
    child.puts [library, name, *numbers].join(" ")
    child.gets.split.map(&:to_i)
  end

  def probes(names, *options, file: library)
    names.flat_map { |name| ["-e", "uprobe:#{file}:#{name}", "--as", name, *options] }
  end

  def record_ruby(*options, script)
    need_module
    rprofctl!("record", *options, "--", *Ruby.debian.command("-e", script))
    records.map { _1["event"] }.tally
  end
end

KTAP::Context.include(Libraries)

KTAP.test "a probe moves past an instruction that the kernel would skip or refuse" do
  child = c_caller
  names = %w[exchange locked padded]
  events = events_of(child, *probes(names)) do
    names.each { |name| assert_equal [7, 8], call(child, "call_#{name}", 7, 8), name }
  end
  assert_equal(names.to_h { [_1, 2] }, events.transform_values(&:size))
end

KTAP.test "an AVX instruction runs as it does without a probe" do
  outcomes = [[], probes(%w[vector])].map do |options|
    child = launch(*Ruby.debian.command(workload("c_calls")), rlimit_core: 0).tap(&:gets)
    start_session "-p", child.pid, *options if options.any?
    child.puts "#{library} call_vector 7"
    child.finish.then { [_1.out, _1.status] }
  end
  assert_equal(*outcomes)
end

KTAP.test "a probe that cannot move is refused, even in a file that nobody maps" do
  need_module
  child = c_caller
  [probes(%w[looping]), probes(%w[exchange], "--capture", "fifth=$arg4")].each do |options|
    assert_refused rprofctl("record", "-d", 1, "-p", child.pid, *options), 1, /cannot safely probe/
  end
end

KTAP.test "a call of any version of a symbol counts once, with its own arguments" do
  child = c_caller
  names = %w[apart jumps thunk calls branches]
  timed = probes(%w[calls], "--slower-than", "1ns").tap { _1[3] = "timed" }
  odd = probes(%w[jumps], "--if", "$arg0 & 1 == 1").tap { _1[3] = "odd" }
  events = events_of(child, *probes(names, "--capture", "n=$arg0"), *timed, *odd) do
    names.each do |name|
      call(child, "old_#{name}", 0, 1, 2)
      assert_equal [8, 10], call(child, "new_#{name}", 4, 5)
    end
  end
  names.each { |name| assert_equal [0, 1, 2, 4, 5], fields(events[name], "n").flatten, name }
  assert_equal [5, 2], events.values_at("timed", "odd").map(&:size)
end

# exp has two versions, and sin is an IFUNC.
KTAP.test "a command's libraries are probed from their first call" do
  names = %w[libc:getppid libm:exp libm:sin libz:crc32 zlib:Init_zlib libprobed:new_apart]
          .map { "uprobe:#{_1}" }
  gem = FileUtils.mkdir_p("vendor/bundle/ruby/3.1.0/gems/probed-1.0/lib/probed").first
  FileUtils.cp(library, gem)
  counts = record_ruby(*names.flat_map { ["-e", _1] }, <<~RUBY)
    9.times { Process.ppid; Math.exp(_1); Math.sin(_1 + 2) }
    require "zlib.so"
    9.times { Zlib.crc32("x", 0) }
    require "fiddle"
    function = Fiddle::Function.new(Fiddle::Handle.new("#{gem}/libprobed.so.1")["new_apart"], [], 0)
    9.times { function.call }
  RUBY
  assert_equal [9, 9, 9, 9, 1, 9], counts.values_at(*names)
  assert_equal "", notices
end

KTAP.test "a library from anywhere is probed when it is loaded" do
  [false, true].each do |all|
    child = c_caller
    capture(*(all ? ["-a"] : ["-p", child.pid]), *probes(%w[new_apart], file: "libprobed")) do
      call(child, "new_apart")
      wait_until("the probe") { sessions.dig(0, "events", 0, "notices").any?(/first calls may/) }
      call(child, "new_apart", 1, 2, 3)
    end
    assert_equal 3, records.size
    assert_match(/no target had loaded a library libprobed when/, notices)
    child.finish
  end
end

KTAP.test "a name that matches nothing does not pass in silence" do
  record_ruby("-e", "uprobe:libnone:f", "sleep 0.2")
  assert_match(/no target was seen to load a library libnone/, notices)

  { "libc:no_such" => /no such symbol/, "libc:environ" => /not a plain function/,
    "libc:time" => /vDSO/ }.each do |name, message|
    assert_refused rprofctl("record", "-e", "uprobe:#{name}", "--", "ruby", "-e", "p 1"), 1, message
  end
end
