# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The three kinds of kprobe: how to get each, and how to be sure of it. Mixed into Rows.
module Kprobes
  # For each kind of kprobe: its mark in the kernel's list, its opcode, and where to try it. Only
  # ftrace can probe the first instruction; the second is 4 bytes later after an endbr64.
  KPROBES = { "int3" => [nil, 0xcc, [5, 9]],
              "jump-optimised" => ["OPTIMIZED", 0xe9, [5, 9]],
              "ftrace-based" => ["FTRACE", nil, [0]] }.freeze
  OPTIMIZATION = "/proc/sys/debug/kprobes-optimization"

  def empty_kprobe(kind)
    mark, opcode, offsets = KPROBES.fetch(kind)
    @rig.loaded = true
    with_optimization(kind != "int3") do
      offsets.find { |offset| target.ask(:arm, :kprobe, offset).first.zero? } or
        skip "this kernel's getpid takes no kprobe at offset #{offsets.join(' or ')}"
      skip "this kernel made the kprobe #{kprobe_kind}" unless kprobe_mark == mark
      wait_until("the kprobe's opcode") { target.ask(:state).last == opcode } if opcode
      under_empty_probe
    ensure
      target.ask(:disarm)
    end
  end

  # What the kernel's list says of the one kprobe on getpid.
  def kprobe_kind = KPROBES.find { |_, (mark)| mark == kprobe_mark }.first

  private

  def kprobe_lines = File.readlines("#{Rig::DEBUGFS}/kprobes/list").grep(/_sys_getpid\+/)

  def kprobe_mark
    lines = kprobe_lines
    assert_equal 1, lines.size, "kprobes on getpid"
    lines.first[/\[(OPTIMIZED|FTRACE)\]/, 1]
  end

  # The kernel takes a removed kprobe's jump out later, or when optimisation is turned off. Until
  # then, the next row would pay for it.
  def with_optimization(wanted)
    before = File.read(OPTIMIZATION) if File.exist?(OPTIMIZATION)
    File.write(OPTIMIZATION, wanted ? "1" : "0") if before
    yield
  ensure
    ["0", before].each { |value| File.write(OPTIMIZATION, value) } if before
  end
end
