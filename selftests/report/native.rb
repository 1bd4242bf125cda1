# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Stacks as --native records them, outermost first.

require_relative "helper"

def vm(label) = Capture.native(label, "/usr/lib/libruby.so.3.3", part: :vm)

def interpreter(label) = Capture.native(label, "/usr/lib/libruby.so.3.3", part: :interpreter)

def libc(label) = Capture.native(label, "/usr/lib/libc.so.6")

def kernel(label) = Capture.frame(label, nil, 0, kind: "kernel")

def cart(line) = Capture.frame("Cart#total", "/app/cart.rb", line)

START = [libc("_start"), libc("main"), vm("ruby_run_node"), interpreter("rb_vm_exec")].freeze
CALL = [interpreter("vm_exec_core"), interpreter("vm_sendish")].freeze
# A block that Array#each runs, up to its Ruby frame.
EACH = [*START, "<main>", *CALL, Capture.cfunc("Array#each"), vm("rb_ary_each"),
        vm("libruby.so.3.3+0x1a2b30"), interpreter("rb_vm_exec")].freeze
PARSE = [*CALL, Capture.cfunc("Doc#parse"), Capture.native("doc_parse", "/app/doc.so"),
         Capture.native("xmlParse", "/src/parser.c", 120)].freeze
COLLECTING = Capture.frame("(garbage collection)", nil, 0, kind: "gc")
MISSING = Capture.native("(unknown: native frames missing)", nil)
DEMANGLED = "ns::Lexer<[u8; 4]>::scan(void (*)(int), char const*) const"

def parsing(line, *inner) = [*EACH, cart(line), *PARSE, *inner]

# The one sample of line 9 recurses, and must not outweigh the three of line 10.
def two_callers
  Capture.new.sample(parsing(9, *[PARSE.last] * 5, libc("malloc"), kernel("sys_brk")))
         .sample(parsing(10, libc("malloc")), count: 3)
end
