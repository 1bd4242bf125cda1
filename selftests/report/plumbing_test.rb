#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reports fold the interpreter's own native frames, unless --vm-frames asks for them.
# cost: 2

require_relative "../lib/pyroscope"
require_relative "fleet"
require_relative "native"
require_relative "pprof"

WORK = [*EACH, cart(9), *PARSE, vm("rb_str_cat"), libc("malloc"), kernel("sys_brk")].freeze
FOLDED = %w[<main> Array#each Cart#total Doc#parse doc_parse xmlParse rb_str_cat malloc
            sys_brk].freeze
WHOLE = WORK.map { _1.is_a?(String) ? _1 : _1.label }.freeze

def work = Capture.new.sample(WORK)

def shown(stack, *args, event: "cpu") = folded(Capture.new.sample(stack, event:), *args).keys.join

KTAP.test "what only leads to a Ruby frame goes, and the work inside the innermost stays" do
  assert_equal FOLDED.join(";"), shown(WORK)
  assert_equal WHOLE.join(";"), shown(WORK, "--vm-frames")
  assert_equal "a;st_lookup", shown([*START, "a", *CALL, vm("st_lookup")])
  assert_equal "a", shown([*START, "a", interpreter("(generated code)")])
  assert_equal "a;gc_start;(garbage collection);gc_mark",
               shown([*START, "a", vm("gc_start"), COLLECTING, vm("gc_mark")])
end

KTAP.test "a library that calls back stays, and so do a gap and a stack without Ruby" do
  assert_equal "a;Doc#parse;doc_parse;xmlParse;b",
               shown([*START, "a", *PARSE, vm("rb_funcall"), *CALL, "b", *CALL])
  assert_equal "a;#{MISSING.label};b", shown(["a", MISSING, vm("rb_yield"), "b"])
  assert_equal "_start;main;ruby_run_node;free", shown([*START, libc("free")])
  assert_equal "lost;free", shown([*START, Capture.frame("lost", kind: "unknown"), libc("free")])
end

KTAP.test "the VM's frames at a probe of ours go, but not at the user's own" do
  stack = ["a", vm("rb_ensure"), libc("qsort"), vm("rb_str_new"), *CALL, vm("newobj_of")]
  %w[alloc raise gc method:a].each do |event|
    assert_equal "a;rb_ensure;qsort", shown(stack, event:), event
  end
  %w[cpu wall uprobe:newobj_of].each do |event|
    assert_equal "a;rb_ensure;qsort;rb_str_new;newobj_of", shown(stack, event:), event
  end
  assert_equal "a;(garbage collection)", shown(["a", COLLECTING, vm("gc_enter")], event: "gc")
end

KTAP.test "stacks that share frames fold as each does alone" do
  capture = Capture.new
  stacks = (1..WORK.size).map { WORK.first(_1) }.shuffle(random: Random.new(1))
  stacks.each { capture.sample(_1).sample(_1, event: "raise") }
  path = capture.save("all.data")
  %w[cpu raise].each do |event|
    assert_equal stacks.map { shown(_1, event:) }.tally, folded(path, "-e", event)
  end
end

KTAP.test "every report folds unless it is asked not to, and jsonl never does" do
  path = work.save
  [*(FORMATS - ["jsonl"]).map { ["-f", _1] }, %w[--summary], %w[--top], %w[--trace --frames 99],
   *%w[text svg folded].map { ["--diff", "-f", _1, work.sample(WORK).save("more.data")] }]
    .each do |args|
    found = [[], ["--vm-frames"]].map do |more|
      readable(execute!(Paths::REPORT, *args, *more, path).out)[/_start/]
    end
    assert_equal [nil, "_start"], found, args
  end
  [[], ["--trace"]].each do |args|
    frames = JSON.parse(export(path, "jsonl", *args))["frames"]
    assert_equal WHOLE, frames.map { _1["label"] }.reverse
  end
end

KTAP.test "rprofctl passes the option on" do
  assert_match(/rb_ary_each/, rprofctl!("dump", work.save, "--vm-frames").out)
  assert_match(/rb_ary_each/, rprofctl!("diff", *["test.data"] * 2, "-ffolded", "--vm-frames").out)
  %w[top trace].each do |command|
    assert_refused rprofctl(command, "--vm-frames", "-p", "x"), 2, /no list of pids/
  end
end

KTAP.test "a push is folded" do
  server = Pyroscope.new.listen
  defer { server.close }
  capture = session.sample(WORK, time: at(0.5))
  assert_equal 0, run_fleet(capture, 1, "--push", server.url).status
  assert_equal [{ FOLDED => Capture::PERIOD }], server.profiles.map(&:stacks)
end

KTAP.test "--focus finds a folded function, and shows it" do
  path = work.sample([*START, "other"]).save
  assert_equal({ FOLDED.dup.insert(2, "rb_ary_each").join(";") => 1 },
               folded(path, "--focus", "rb_ary_each"))
  assert_equal({ FOLDED.join(";") => 1 }, folded(path, "--focus", "total"))
end

KTAP.test "a demangled name stays one frame, and --focus needs none of its parameters" do
  path = Capture.new.sample(["a", Capture.native(DEMANGLED, "lexer.so")]).sample(["b"]).save
  ["scan", "Lexer<[u8; 4]>::scan", DEMANGLED].each do |name|
    assert_equal({ "a;#{DEMANGLED.sub(';', '\x3B')}" => 1 }, folded(path, "--focus", name))
  end
  assert_refused report(path, "--focus", "can"), 2, /no samples of a method/
  execute! Paths::REPORT, path, "-o", "test.pb.gz"
  assert_equal({ ["a", DEMANGLED] => 1, ["b"] => 1 }, pprof_stacks("-sample_index=samples"))
end

KTAP.test "--fold-gems takes in the native code that a gem calls, and finds an extension's gem" do
  gem = Capture.frame("Doc.load", "/gems/doc-1.0/lib/doc.rb")
  stack = [*START, "a", gem, *PARSE, vm("rb_funcall"), gem, libc("read"), kernel("sys_read")]
  assert_equal "a;[gem doc-1.0]", shown(stack, "--fold-gems")
  %w[/gems/oj-3.1/lib/oj.so /gems/ruby-3.3.0/extensions/x86_64-linux/3.3.0/oj-3.1/oj.so]
    .each do |path|
    stack = ["a", Capture.cfunc("Oj.load"), Capture.native("load", path), libc("malloc")]
    assert_equal "a;Oj.load;[gem oj-3.1]", shown(stack, "--fold-gems")
    alloc = Capture.new.full("alloc", stack, 1, { class: word("Hash") })
    assert_match(/Hash +app.rb:1:in 'a'$/, export(alloc, "text", "--fold-gems"))
  end
  assert_equal "f", shown([Capture.native("f", "/app/extensions/a/b/c-d/e.so")], "--fold-gems")
end

KTAP.test "each level of a deep recursion costs the same" do
  capture = Capture.new.sample([vm("rb_yield"), "a"])
  20_000.times { capture.record(:stack, 2 * (_1 + 1), 2, 0, 1).record(:sample, 0, 2, 0, _1 + 1) }
  assert_match(/20,001 samples.*^ 100.0% .* a +app.rb\n\z/m,
               execute!(Paths::REPORT, capture.save, rlimit_cpu: 2).out)
end
