#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The names of views and of files' top levels, and the patterns that name methods.

require_relative "helper"

VIEW = "app/views/orders/show.html.erb"
REQUIRE = Capture.cfunc("Kernel#require")

def view(digits, root = "/srv/1", block: "")
  Capture.frame("#{block}Object#_app_views_orders_show_html_erb__#{digits}", "#{root}/#{VIEW}")
end

def frames(*args) = parse_jsonl(export(*args)).flat_map { _1["frames"] }

KTAP.test "a view has one name in all workers, and jsonl has Ruby's label too" do
  stacks = [[view("123_40")], [view("_456_80")], [view("7_8"), view("7_8", block: "block in ")]]
  path = stacks.each_with_object(Capture.new) { |stack, all| all.sample(stack) }.save
  assert_equal({ VIEW => 2, "#{VIEW};block in #{VIEW}" => 1 }, folded(path))
  assert_equal 2, export(path, "text").lines.grep(/show/).size
  assert_equal stacks.flat_map(&:reverse).map(&:label),
               frames(path, "jsonl").map { _1["ruby_label"] }
  assert_equal [VIEW, "block in #{VIEW}"], frames(path, "jsonl").map { _1["label"] }.uniq
  assert_equal 3, folded(path, "--focus=orders/show.html.erb").values.sum
end

KTAP.test "a diff matches a view across boots and deployments" do
  paths = [view("1_2"), view("_3_4", "/srv/2")].map.with_index do |frame, index|
    Capture.new.sample([frame], count: 100).save("#{index}.data")
  end
  assert_match(/method\n +1.00 s +1.00 s .* #{VIEW}\n\z/, rprofctl!("diff", *paths).out)
end

KTAP.test "Tilt's views are named too, and no other method is" do
  labels = %w[Tilt::CompiledTemplates#__tilt_2040 Hash#sha_1_2 A#x__1_2 _a_1_2 A#_b__12 A#__tilt_x]
  capture = Capture.new.sample(labels.map { Capture.frame(_1, "/srv/views/home.erb") })
  assert_equal [["views/home.erb", *labels.drop(1)].join(";")], folded(capture).keys
end

# Bootsnap compiles a file on its own, and Ruby then calls its top level <main>.
["<top (required)>", "<main>"].each do |top|
  KTAP.test "a required file's #{top} has the file's name, and a backtrace keeps Ruby's" do
    files = { "/srv/r/20260314/app/models/order.rb" => "app/models/order.rb",
              "/gems/rack-3.0.8/lib/rack/lint.rb" => "rack/lint.rb",
              "/srv/r/20260314/config.ru" => "config.ru", "/home/ann/long.rb" => "long.rb" }
    main = Capture.frame("<main>", "/home/ann/run.rb")
    path = files.keys.each_with_object(Capture.new) do |file, all|
      all.sample([main, REQUIRE, Capture.frame(top, file), Capture.frame("block in #{top}", file)])
    end.save
    expected = files.values.map { "<main>;Kernel#require;<top (#{_1})>;block in <top (#{_1})>" }
    assert_equal expected.sort, folded(path).keys.sort
    assert_equal 4, folded(path, "--focus=block in #{top}").size
    assert_equal ["block in #{top}", top, "Kernel#require", "<main>"].uniq,
                 frames(path, "jsonl").map { _1["label"] }.uniq
    assert_includes export(path, "stacks"), "long.rb:1:in '#{top}'"
  end
end

KTAP.test "a * in --focus stands for any text, and slashes hold a regular expression" do
  labels = ["Shop::Cart#total", "block in Shop::Cart#add", "MyCart#total", "Order#paid?",
            "Order#paid!", "Hash#[]", "Integer#*", "Integer#+"]
  path = labels.each_with_object(Capture.new) { |label, all| all.sample([label]) }.save
  { "Cart#*" => [0, 1], "*Cart#total" => [0, 2], "Shop::*" => [0, 1], "*#paid?" => [3],
    "H*#[]" => [5], "Integer#\\*" => [6], "/^(My|Shop::)Cart#/" => [0, 2] }.each do |pattern, kept|
    assert_equal labels.values_at(*kept).sort, folded(path, "--focus", pattern).keys.sort, pattern
  end
  assert_refused report(path, "--focus=/a(/"), 2, /--focus '.a\(.': .*; write it as/
  assert_refused report(path, "--focus=Zebra*"), 2, /no samples of a method/
end
