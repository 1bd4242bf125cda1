#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reports about the application's own code: --app, --group-by file and gem, and short paths.

require_relative "helper"

ROOT = "/srv/shop/releases/20260314"

def own(label, file, line) = Capture.frame(label, "#{ROOT}/#{file}", line)

def of_gem(name, label) = Capture.frame(label, "/var/lib/gems/3.3.0/gems/#{name}/lib/code.rb")

SERVER = [of_gem("puma-6.4.2", "Puma::Server#run"), of_gem("rack-3.0.8", "Rack#call")].freeze
QUERY = [of_gem("activerecord-7.2.1", "Relation#load"), of_gem("pg-1.5.4", "PG#exec"),
         Capture.cfunc("PG#get_result")].freeze
SET = Capture.frame("Set#add", "/usr/lib/ruby/3.3.0/set.rb")
TAP = Capture.frame("Kernel#tap", "<internal:kernel>")

def index(line) = [*SERVER, own("Orders#index", "app/controllers/orders.rb", line)]

def total = [*index(9), Capture.cfunc("Array#each"), own("Order#total", "app/models/order.rb", 4)]

def shop(path = "test.data")
  capture = Capture.new.sample([*index(7), TAP, *QUERY], count: 40).sample(index(8), count: 10)
  capture.sample([*total, *QUERY], count: 20).sample([*total, SET], count: 4)
  capture.sample([*total, TAP, Capture.cfunc("Hash#[]")], count: 6)
  capture.sample(SERVER, count: 20).save(path)
end

APP_TABLE = <<TEXT
   self       time   total       time  method                 spent in                                path
  50.0%   500.0 ms   80.0%   800.0 ms  Orders#index           80% activerecord-7.2.1, 20% itself      app/controllers/orders.rb:7
  30.0%   300.0 ms   30.0%   300.0 ms  Order#total            67% activerecord-7.2.1, 20% Kernel#tap  app/models/order.rb:4
  20.0%   200.0 ms   20.0%   200.0 ms  [no application code]  rack-3.0.8
TEXT

def groups(*args) = export(*args).scan(/^ *([\d.]+)% .*  (\w+=.*)$/).to_h { [_2, _1.to_f] }

KTAP.test "--app charges a sample to its innermost method of ours, and names what that called" do
  assert_equal "cpu: 100 samples, 1.00 s in all\n\n#{APP_TABLE}", export(shop, "text", "--app")
end

KTAP.test "the default report and the summary lead with that where most time is in gems" do
  [[], ["--fold-gems"]].each do |options|
    assert_match(/in gems.*\n\n#{Regexp.escape(APP_TABLE)}\nBy method/,
                 export(shop, "text", *options))
  end
  assert_match(/Orders#index +80% activerecord.*PG#get_result/m, report("--summary", shop).out)

  half = Capture.new.sample([*index(7), *QUERY]).sample(index(8))
  [half, Capture.new.sample(SERVER)].each { assert_equal nil, export(_1, "text")[/spent in/] }
end

KTAP.test "in other formats --app keeps the application's frames, and then the callee" do
  assert_equal({ "Orders#index" => 10, "Orders#index;[gem activerecord-7.2.1]" => 40,
                 "Orders#index;Order#total;[gem activerecord-7.2.1]" => 20,
                 "Orders#index;Order#total;Set#add" => 4,
                 "Orders#index;Order#total;Kernel#tap" => 6,
                 "[no application code];[gem rack-3.0.8]" => 20 }, folded(shop, "--app"))
  FORMATS.each { assert_equal 0, report(shop, "--app", "-f", _1).status, _1 }
end

KTAP.test "--app finds the line of ours behind an allocation, and diff and top charge it too" do
  objects = Capture.new.full("alloc", [*total, *QUERY], 5, { class: word("Row") })
  assert_match(%r{Row +app/models/order.rb:4:in 'Order#total'$}, export(objects, "text", "--app"))

  fixed = Capture.new.sample([*index(7), *QUERY], count: 50).save("fixed.data")
  rows = rprofctl!("diff", shop, fixed, "--app", "--normalise=none").out
  assert_match(/^ +30.0% .* Order#total /, report("--top", shop, "--app").out)
  assert_match(/^  300.0 ms +0 +-300.0 ms +gone .* Order#total$/, rows)
end

KTAP.test "--group-by gem and file go by the innermost Ruby code, or with --app by ours" do
  assert_equal({ "gem=pg-1.5.4" => 60, "gem=rack-3.0.8" => 20, "gem=(application)" => 16,
                 "gem=(stdlib)" => 4 }, groups(shop, "text", "--group-by=gem"))
  assert_equal({ "file=pg-1.5.4/lib/code.rb" => 60, "file=rack-3.0.8/lib/code.rb" => 20,
                 "file=app/controllers/orders.rb" => 10, "file=app/models/order.rb" => 6,
                 "file=ruby/3.3.0/set.rb" => 4 }, groups(shop, "text", "--group-by=file"))
  assert_equal 60, groups(shop, "text", "--group-by=gem", "--app")["gem=activerecord-7.2.1"]
  assert_equal 50, groups(shop, "text", "--group-by=file", "--app").values.first
end

KTAP.test "two deployments share a file's row, and a field called file wins" do
  later = Capture.new.sample([Capture.frame("a", "/srv/shop/releases/2/app/models/order.rb")])
  assert_match(%r{ 70.0 ms  file=app/models/order.rb$},
               export(shop, "text", later.save("later.data"), "--group-by=file"))
  assert_equal({ 'file="a.csv";read' => 1 },
               folded(Capture.new.full("calls", %w[read], 1, { file: "a.csv" }), "--group-by=file"))
end

KTAP.test "a table's paths start at the application or at a gem, and jsonl's are whole" do
  paths = export(shop, "text").scan(/\S+\.rb$/).uniq
  assert_equal %w[activerecord-7.2.1/lib/code.rb app/controllers/orders.rb app/models/order.rb
                  pg-1.5.4/lib/code.rb puma-6.4.2/lib/code.rb rack-3.0.8/lib/code.rb
                  ruby/3.3.0/set.rb], paths.sort
  assert_includes export(shop, "jsonl"), "#{ROOT}/app/models/order.rb"
end

KTAP.test "RubyGems' require has a plain file's name in --lines" do
  path = "<internal:/usr/lib/ruby/3.3.0/rubygems/core_ext/kernel_require.rb>"
  assert_equal({ "Kernel#require (kernel_require.rb:85)" => 1 },
               folded(Capture.new.sample([Capture.frame("Kernel#require", path, 85)]), "--lines"))
end
