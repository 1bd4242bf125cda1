#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprof-inspect, in its sandbox, gives each byte of a library the name and the line that nm, c++filt
# and addr2line give it, wherever its debug information is kept, and keeps the names when that is
# damaged or huge.
# cost: 4

require "fileutils"
require_relative "../lib/harness"

HEADER = <<~C
  static inline int inner(volatile int *p) { return *p * 3; }
  static inline int outer(volatile int *p) {
    *p += inner(p);
    return inner(p + 1);
  }
C
SOURCE = <<~C
  #include <stdlib.h>
  #include "inlined.h"
  __attribute__((noipa, cold)) static void complain(int n) { srand(n); }
  __attribute__((noinline)) static int hidden(volatile int *p, int step) {
    for (int i = 0; i < *p; i += step)
      p[2] += outer(p);
    return p[3];
  }
  int shown(volatile int *p) {
    if (*p == 42) {
      complain(p[1]);
      abort();
    }
    return outer(p) + hidden(p, 7);
  }
  int vm_exec_core(volatile int *p) { return *p + 1; }
C
CXX = <<~CXX
  namespace shop {
  template <class... T> struct Cart {
    __attribute__((noipa)) static int total(volatile int *p) {
      auto add = [](volatile int *q) __attribute__((noipa)) {
        return *q + 1;
      };
      return add(p) * 2;
    }
  };
  }
  int buy(volatile int *p) { return shop::Cart<int, char>::total(p) + 1; }
CXX
OTHER, VM, INTERPRETER = *0..2

Function = Struct.new(:start, :end, :symbol, :label) do
  def addresses = (start...self.end).to_a
end
Name = Struct.new(:start, :end, :function, :part, :line, :label, :path)

# The driver runs the rprof-inspect that is beside it.
def namer
  program = "#{Paths::BUILD}/unit/namer-#{Process.pid}/namer"
  return program if File.exist?(program)

  FileUtils.mkdir_p File.dirname(program)
  at_exit { FileUtils.rm_r File.dirname(program) }
  File.symlink Paths::INSPECT, "#{File.dirname(program)}/rprof-inspect"
  execute! "gcc", "-D_GNU_SOURCE", *%w[ctl include module].map { "-I#{Paths::ROOT}/#{_1}" },
           "#{__dir__}/namer.c", "#{Paths::BUILD}/ctl/.obj/engine.a", "-Wl,--gc-sections",
           "-o", program
  program
end

# Leaves whole.so to tell the truth, and lib.so to be stripped and named.
def build(*flags, source: SOURCE, name: "lib.c")
  File.write("inlined.h", HEADER)
  File.write(name, source)
  execute! "gcc", "-O2", "-shared", "-fPIC", *flags, name, "-o", "whole.so"
  FileUtils.cp "whole.so", "lib.so"
end

def functions
  rows = execute!("nm", "-S", "whole.so").out.scan(/^(\h+) (\h+) [tTW] (\S+)$/)
  labels = execute!("c++filt", "-p", *rows.map { _1.last[/[^.]*/] }).out.lines(chomp: true)
  assert rows.size >= 3, "too few functions"
  rows.zip(labels).map do |(start, size, symbol), label|
    Function.new(start.hex, start.hex + size.hex, symbol, label)
  end
end

def function(symbol) = functions.find { _1.symbol == symbol }

def names(addresses)
  execute!(namer, "./lib.so", *addresses).out.lines(chomp: true).map do |row|
    *numbers, label, path = row.split("\t", -1)
    Name.new(*numbers.map(&:to_i), label, path)
  end
end

# For each address, its places from the innermost to the function's own.
def places(addresses)
  text = execute!("addr2line", "-aie", "whole.so", *addresses.map { _1.to_s(16) }).out
  text.split(/^0x\h+\n/).drop(1).map { |lines| lines.scan(/^(.*):(\d+)/) }
end

# Yields each function with the names of its bytes, and their places.
def each_function
  all = functions
  addresses = all.flat_map(&:addresses)
  found = names(addresses)
  truths = places(addresses)
  all.each { |one| yield one, found.shift(one.addresses.size), truths.shift(one.addresses.size) }
end

def assert_names_alone
  each_function do |one, found|
    entry = one.symbol.end_with?(".cold") ? 0 : one.start
    label = block_given? ? yield(one) : one.label
    entry = one.start unless label == one.label
    assert_equal [Name.new(one.start, one.end, entry, OTHER, 0, label, File.realpath("lib.so"))],
                 found.uniq
  end
end

def assert_lines(source = "lib.c")
  each_function do |one, found, truths|
    assert_equal [[one.label, File.realpath(source)]], found.map { [_1.label, _1.path] }.uniq
    assert_equal truths.map { _1.last.last.to_i }, found.map(&:line), "lines of #{one.symbol}"
    runs = one.addresses.zip(found).chunk { |_, name| name.line }.map(&:last)
    assert_equal(runs.flat_map { |run| [[run.first.first, run.last.first + 1]] * run.size },
                 found.map { [_1.start, _1.end] }, "ranges of #{one.symbol}")
  end
end

def split_debug(to = "lib.debug")
  execute! "objcopy", "--only-keep-debug", "--compress-debug-sections", "lib.so", to
  execute! "objcopy", "--strip-all", "--add-gnu-debuglink=#{to}", "lib.so"
end

def add_mini(bytes)
  File.binwrite("mini", bytes)
  execute! "xz", "-0f", "mini"
  execute! "objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "whole.so", "lib.so"
end

def stripped_label(one)
  %w[shown vm_exec_core].include?(one.symbol) ? one.label : "lib.so+0x#{one.start.to_s(16)}"
end

# The index, offset and size of a section.
def section(file, name)
  row = execute!("readelf", "-SW", file).out.match(/(\d+)\] #{name} +\w+ +\h+ (\h+) (\h+)/)
  [row[1].to_i, row[2].hex, row[3].hex]
end

# Makes a section claim this many bytes, and has a hole in the file hold them.
def enlarge(file, name, size)
  index, offset = section(file, name)
  File.binwrite(file, [size].pack("Q"), File.binread(file, 8, 40).unpack1("Q") + (64 * index) + 32)
  File.truncate(file, offset + size)
end

KTAP.test "the pieces and copies of a function have its name" do
  build
  assert_equal [], %w[shown.cold hidden.constprop.0] - functions.map(&:symbol)
  assert_names_alone
end

KTAP.test "a function without a symbol is named by its start" do
  build
  execute! "strip", "lib.so"
  assert_names_alone { stripped_label(_1) }
end

KTAP.test "the PLT is one frame, and so is code without bounds" do
  build "-fno-asynchronous-unwind-tables"
  execute! "strip", "lib.so"
  _, plt, size = section("lib.so", ".plt")
  assert_equal [["lib.so+plt", plt, plt + size]],
               names([plt, plt + size - 1]).map { [_1.label, _1.start, _1.end] }.uniq
  assert_equal [["[lib.so]", 0]],
               names(function("complain").addresses).map { [_1.label, _1.function] }.uniq
end

KTAP.test "MiniDebugInfo gives names, unless it is cut short or inflates to too much" do
  build
  add_mini File.binread("whole.so")
  assert_names_alone
  File.truncate("mini.xz", File.size("mini.xz") / 2)
  execute! "objcopy", "--update-section", ".gnu_debugdata=mini.xz", "lib.so"
  assert_names_alone { stripped_label(_1) }
  add_mini File.binread("whole.so").ljust(65 << 20, "\0")
  assert_names_alone { stripped_label(_1) }
end

[%w[-gdwarf-5], %w[-gdwarf-4 -gz], %w[-g1]].each do |flags|
  KTAP.test "inlined code has the line of its outermost call, with #{flags.join(' ')}" do
    build(*flags)
    assert places(function("shown").addresses).any? { _1.size == 3 }, "nothing is inlined twice"
    assert_lines
  end
end

KTAP.test "a function keeps its file under link-time optimisation" do
  build "-g", "-flto"
  assert_lines
end

KTAP.test "C++ has names and lines, in templates and lambdas too" do
  build "-g", source: CXX, name: "lib.cc"
  assert_includes functions.map(&:label), "shop::Cart<int, char>::total"
  assert_lines "lib.cc"
end

KTAP.test "code that a function includes from another file has the function's first line" do
  File.write("body.inc", "\n\n\n\n\n\n*p += 5;\n")
  build "-g", source: "#{SOURCE}void includes(volatile int *p) {\n#include \"body.inc\"\n}\n"
  start = function("includes").start
  assert_match(/body\.inc/, places([start]).dig(0, 0, 0))
  assert_equal [[File.realpath("lib.c"), SOURCE.lines.size + 1]],
               names([start]).map { [_1.path, _1.line] }
end

%w[sha1 none].each do |id|
  KTAP.test "a debug link is followed to the right file only, with --build-id=#{id}" do
    build "-g", "-Wl,--build-id=#{id}"
    Dir.mkdir ".debug"
    split_debug ".debug/lib.debug"
    assert_lines
    execute! "gcc", "-g", "-shared", "-fPIC", "lib.c", "-o", ".debug/lib.debug"
    assert_names_alone { stripped_label(_1) }
  end
end

KTAP.test "what dwz has moved is found, and without it the names stay" do
  build "-g"
  FileUtils.cp "lib.so", "twin.so"
  execute! "dwz", "-m", "shared.debug", "lib.so", "twin.so"
  split_debug
  assert_lines
  File.delete "shared.debug"
  assert_names_alone
end

KTAP.test "DWARF that is huge costs only the lines" do
  build "-g"
  split_debug
  execute! "objcopy", "--decompress-debug-sections", "lib.debug"
  enlarge "lib.debug", ".debug_info", 900 << 20
  assert_names_alone
end

KTAP.test "a line table that outgrows the sandbox costs only the lines" do
  build "-gdwarf-4"
  _, offset, size = section("lib.so", ".debug_line")
  # Each byte of this special opcode adds a row.
  table = File.binread("lib.so", size - 4, offset + 4) + ("\x21" * (32 << 20))
  File.binwrite("table", [table.bytesize].pack("L") + table)
  execute! "objcopy", "--update-section", ".debug_line=table", "lib.so"
  assert_names_alone
end

KTAP.test "a symbol table that is huge costs only its own names" do
  build
  split_debug
  enlarge "lib.debug", ".strtab", 980 << 20
  assert_names_alone { stripped_label(_1) }
end

KTAP.test "DWARF that is damaged costs no name" do
  build "-g"
  random = Random.new(Integer(ENV.fetch("RPROF_SEED", 1)))
  all = functions
  %w[info abbrev line rnglists].each do |name|
    _, offset, size = section("whole.so", ".debug_#{name}")
    8.times do
      FileUtils.cp "whole.so", "lib.so"
      4.times { File.binwrite("lib.so", random.bytes(1), offset + random.rand(size)) }
      assert_equal all.map(&:label), names(all.map { _1.end - 1 }).map(&:label), name
    end
  end
end

KTAP.test "only the file that defines ruby_init has the VM and its interpreter" do
  build source: "#{SOURCE}void ruby_init(void);\nvoid embeds(void) { ruby_init(); }\n"
  assert_equal [OTHER], names(functions.map(&:start)).map(&:part).uniq
  build source: "#{SOURCE}void ruby_init(void) {}\n"
  execute! "strip", "lib.so"
  starts = %w[vm_exec_core shown complain].map { function(_1).start }
  assert_equal [INTERPRETER, VM, VM], names(starts).map(&:part)
end
