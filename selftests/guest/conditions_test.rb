#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --if keeps just the events that Ruby would, and --capture gives their values, in the real handler.
# kernels: 6.12
# cost: 25

require_relative "../lib/harness"

ORDERS = (1..120).to_a.freeze
ODD_ONES = 'quantity > 100 && @region == "eu" && item.@sku != nil'
WANTED = ORDERS.select { |number| number > 100 && number % 3 != 2 && number.even? }.freeze

# Each event's options, and the fields of its records in one process.
EVENTS = {
  "odd" => [["method:Cart#add", "--if", ODD_ONES, "--capture", "sku=item.@sku",
             "--capture", "price=item.@price", "--capture", "note=note"],
            WANTED.map { { "sku" => "sku-#{_1}", "price" => _1 / 4.0, "note" => nil } }],
  "gifts" => [["method:Cart#wrap", "--if", "options[:gift]", "--if", "quantity < 8",
               "--capture", "who=self", "--capture", "typo=quantty"],
              [{ "who" => "#<Cart>", "typo" => { "unreadable" => "no such local variable" } }] * 2],
  "rotated" => [["uprobe:rb_ary_rotate", "--if", ODD_ONES, "--capture", "by=$arg1"],
                WANTED.map { { "by" => _1 } }],
  "rushed" => [[Processor.kprobe("getpgid"), "--if", '$arg0 == 0 && within("Object#rush")',
                "--capture", "n=quantity"], [40, 80, 120].map { { "n" => _1 } }],
  "nested" => [["method:Cart#tie", "--if", 'within("Cart#add") { quantity % 40 < 2 }',
                "--capture", 'own=within("Cart#tie") { quantity }',
                "--capture", 'rush=within("Object#rush") { ticket } || (typo rescue 0)',
                "--capture",
                'sum=within("rush") { Thread.current[:ticket] + Thread.current.@ticket }'],
               [1, 40, 41, 80, 81, 120].map do |number|
                 { "own" => number, "rush" => number.even? ? number : 0,
                   "sum" => number.even? ? 0 : nil }
               end],
  "raised" => [["raise", "--if", 'class != "EOFError" && message.end_with?("7")'],
               [7, 37, 67, 97].map { { "class" => "KeyError", "message" => "order #{_1}" } }],
  "misspelt" => [["method:Cart#tie", "--if", "quantty > 0"], []]
}.freeze

Ruby.both.each do |ruby|
  KTAP.test "conditions and captures are exact in a parent and its child on #{ruby}" do
    target = start_workload("expressions/orders", ruby)
    options = EVENTS.flat_map { |name, ((event, *rest), _)| ["-e", event, "--as", name, *rest] }
    start_session(*options, "-p", target.pid)
    target.puts
    assert_equal "done", target.gets
    counts = sessions.dig(0, "events").to_h { |event| event.values_at("event", "unreadable") }
    rprofctl! "stop"

    by_event = records.group_by { |record| record["event"] }
    EVENTS.each do |name, (_, fields)|
      assert_equal fields * 2, by_event.fetch(name, []).map { |record| record["fields"] }, name
    end
    assert_equal({ "gifts" => 4, "misspelt" => 2 * ORDERS.size }, counts.reject { _2.zero? })
  end
end

KTAP.test "a within that never matched says so at the end, with the nearest names" do
  target = start_workload("expressions/orders", Ruby.debian)
  names = %w[Cart#wrp Crat#add Cart#place_orders Cart#tie nowhere Cart#add]
  start_session("-e", "raise", "--if", names.map { "within('#{_1}')" }.join(" || "), "--if",
                'true || within("unasked")', "-p", target.pid)
  target.puts
  assert_equal "done", target.gets
  result = rprofctl!("stop")
  notices = (result.out + result.err).scan(/within\("(.*)"\) never matched: (.*)/).to_h

  assert_equal names - ["Cart#add"], notices.keys
  assert_match(/no method Cart#wrp; the nearest names are wrap/, notices["Cart#wrp"])
  assert_match(/no class or module Crat; the nearest names are .*Cart/, notices["Crat#add"])
  assert_match(/name Object instead/, notices["Cart#place_orders"])
  assert_match(/it is defined/, notices["Cart#tie"])
end

KTAP.test "the nearest names are known after a command has ended" do
  # The command ends once status shows that the condition has been evaluated.
  script = "Process.getpgid(0) until `#{Paths::RPROFCTL} status`.include?('no such local')"
  result = rprofctl!("record", "-e", Processor.kprobe("getpgid"),
                     "--if", 'within("Integer#timse") || typo',
                     "--", Ruby.debian.path, "--disable-gems", "-e", script)
  assert_match(/within\("Integer#timse"\) never matched: .*nearest names are times/, result.err)
end

KTAP.test "a mistake is refused before anything runs, and --explain needs no target" do
  assert_refused rprofctl("record", "--if", "user.id == ", "--", "touch", "ran"), 2,
                 /--if 'user.id == ': column 12: expected a value/
  assert_refused rprofctl("trace", "-e", "raise", "--if", "$arg0", "-a"), 2,
                 /column 1: only uprobe:/
  assert !File.exist?("ran"), "the command ran"
  assert_match(/field class\n.*!= "EOFError"\n.*require/,
               rprofctl!("trace", "-e", "raise", "--if", 'class != "EOFError"', "--explain").out)
end
