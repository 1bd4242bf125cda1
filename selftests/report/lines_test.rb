#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reports show the Ruby line that led to native code, and never invent one that is not known.
# cost: 2

require_relative "native"
require_relative "pprof"

def compiled
  Capture.new.sample([*EACH, cart(0), interpreter("(generated code)")], count: 2)
         .sample(parsing(0)).sample(parsing(2))
end

def trace(stack, *args) = export(Capture.new.sample(stack), "text", "--trace", *args).lines.drop(1)

KTAP.test "a table of methods names the line that leads to most of each native function" do
  [export(two_callers, "text"), export(two_callers, "text", "--top")].each do |table|
    assert_match(/^  75.0% .* 100.0% .* malloc +libc.so.6, 75.0% from cart.rb:10$/, table)
    assert_match(/^  25.0% .* sys_brk +\[kernel\], from cart.rb:9$/, table)
    assert_match(/^   0.0% .* 100.0% .* xmlParse +parser.c, 75.0% from cart.rb:10$/, table)
  end
  hidden = Capture.new.sample(["a", Capture.frame("?", nil, 0, kind: "unknown"), libc("free")])
  assert_match(%r{free +/usr/lib/libc.so.6$}, export(hidden, "text"))
end

KTAP.test "allocations and exceptions have their sites in Ruby, also with --live" do
  stack = [*EACH, cart(9), *CALL, vm("rb_ary_new"), vm("newobj_of")]
  capture = Capture.new.full("alloc", stack, 1, { class: word("Array"), id: 1, generation: 1 })
  capture.full("raise", stack, 1, { class: word("Error") }).full("free", [], 1, { id: 2 })
  [%w[-e alloc], %w[-e raise], %w[--live]].each_with_object(capture.save) do |args, path|
    text = export(path, "text", *args)
    assert_match(/(Array|Error) +cart.rb:9:in 'Cart#total'$/, text)
    assert_match(/path\n 100.0% .* Cart#total /, text)
  end
end

KTAP.test "a trace goes on to the Ruby line if native frames fill its own" do
  site = "    /app/cart.rb:9:in 'Doc#parse'\n"
  inner = ["    /src/parser.c:120:in 'xmlParse'\n", "    /app/doc.so:in 'doc_parse'\n"]
  assert_equal [*inner, site], trace(parsing(9))
  assert_equal [*inner, site], trace(parsing(9), "--frames", 2)
  assert_equal [inner.first, "    ...\n", site], trace(parsing(9), "--frames", 1)
  assert_equal [], trace(parsing(9), "--frames", 0)
  assert_equal 1, trace(START, "--frames", 1).size
end

KTAP.test "a C method keeps its caller's line across missing native frames" do
  assert_equal ["    /app/cart.rb:9:in 'IO#read'\n"],
               trace([cart(9), MISSING, Capture.cfunc("IO#read")], "--frames", 1)
end

KTAP.test "--lines splits the native functions that have lines" do
  assert_equal ["Cart#total (cart.rb:9)", "Doc#parse", "doc_parse", "xmlParse (parser.c:120)"],
               folded(Capture.new.sample(parsing(9)), "--lines").keys.first.split(";").last(4)
end

KTAP.test "a thread that runs native code inside the GC is in the GC" do
  stack = [*EACH, cart(9), COLLECTING, vm("gc_mark"), Capture.native("mark", "/gems/a-1/a.so")]
  path = Capture.new.full("wall", stack, SECOND, { state: word("running") }, time: SECOND).save
  [[], ["--fold-gems"]].each do |args|
    assert_match(/^  GC +100.0%/, export(path, "text", *args))
  end
end

KTAP.test "--annotate counts native code as the line's own, and sets an unknown line apart" do
  FileUtils.mkdir_p("app")
  File.write("app/cart.rb", "def total\n  parse\nend\n")
  assert_equal <<~TEXT, export(compiled, "text", "--annotate=total", "--source=.")
    cpu: 4 samples, 40.0 ms in all

       self   total       time  line  /app/cart.rb
      75.0%   75.0%    30.0 ms     ?  (line not known, as in code that a JIT compiled)
                                   1  def total
      25.0%   25.0%    10.0 ms     2    parse
                                   3  end
  TEXT
end

KTAP.test "no format gives a number to a line that is not known" do
  path = compiled.full("raise", parsing(0), 1, { class: word("Error") }).save
  [%w[text], %w[text --lines], %w[text --trace], %w[stacks], %w[folded --lines -ecpu],
   %w[svg --lines -ecpu], %w[speedscope --lines]].each do |args|
    assert_equal ["2"], export(path, *args).scan(/cart\.rb:(\d+)/).flatten | ["2"], args
  end
  assert_match(/xmlParse +parser.c, from cart.rb$/, export(path, "text", "-eraise"))
  lines = JSON.parse(export(path, "firefox")).dig("shared", "frameTable", "line")
  assert_equal [1, 2, 120], lines.compact.sort
  execute! Paths::REPORT, path, "-ecpu", "-o", "test.pb.gz"
  assert_equal ["/app/cart.rb", "/app/cart.rb:2"],
               pprof("-top", "-lines").scan(/Cart#total (\S+)/).flatten.sort
end
