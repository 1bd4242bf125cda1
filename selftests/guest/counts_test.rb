#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# N calls give N records, each with the stack that made the call, and only in a target.
# kernels: 5.10 newest
# cost: 35

require_relative "../lib/harness"

COUNT = 500
SOURCE = "#{Paths::WORKLOADS}/calls.rb".freeze

# For each event: its command in calls.rb, the text of the calling line, and the innermost labels.
EVENTS = {
  "uprobe:rb_vm_exec" => ["vm_exec", "instance_eval {",
                          ["block in Calls#call_vm_exec", "BasicObject#instance_eval"]],
  "uprobe:rb_yield" => ["yield", "ONE.reverse_each", ["Array#reverse_each"]],
  "uprobe:rb_make_exception" => ["make_exception", "raise ArgumentError", ["Kernel#raise"]],
  Processor.kprobe("getppid") => ["getppid", "Process.ppid", ["Process.ppid"]]
}.freeze

def expected_stack(name, text, inner)
  [*inner, "Calls#call_#{name}"].map { |label| [label, SOURCE, line_of(SOURCE, text)] } +
    [["Calls#repeat", SOURCE, line_of(SOURCE, "send(name)")],
     ["<main>", SOURCE, line_of(SOURCE, ".repeat(")]]
end

def summary(record)
  [*record.values_at("event", "pid", "weight"),
   record["frames"].map { |frame| frame.values_at("label", "path", "line") }]
end

Ruby.both.each do |ruby|
  EVENTS.each do |event, (name, text, inner)|
    KTAP.test "#{event} sees each call of the target, and no other, on #{ruby}" do
      skip "#{ruby} is stripped of it" if name == "vm_exec" && ruby.name == "Debian's 3.3"
      target, bystander = Array.new(2) { start_workload("calls", ruby) }
      start_session "-e", event, "-p", target.pid
      bystander.puts "#{name} #{COUNT}"
      make_calls target, name, COUNT
      assert_equal "done", bystander.gets
      assert !armed(bystander.pid).include?(:uprobe), "the bystander has a breakpoint"
      rprofctl! "stop"

      assert_equal({ [event, target.pid, 1, expected_stack(name, text, inner)] => COUNT },
                   records.map { |record| summary(record) }.tally)
    end
  end

  KTAP.test "several events in one session keep their own counts and names on #{ruby}" do
    target = start_workload("calls", ruby)
    start_session "-e", "uprobe:rb_yield", "--as", "yields", "-e", Processor.kprobe("getppid"),
                  "-p", target.pid
    make_calls target, "yield", 30
    make_calls target, "getppid", 70
    rprofctl! "stop"

    assert_equal({ "yields" => 30, Processor.kprobe("getppid") => 70 },
                 records.map { |record| record["event"] }.tally)
    assert_equal 30, records("-e", "yields").size
  end
end
