# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs each line of stdin, and answers "done". It collects only when a line says so.

%i[Kept Temp Junk Bloat].each { |name| Object.const_set(name, Class.new) }

HELD = Hash.new { |held, kind| held[kind] = [] }

def keep(kind, count)
  count.times { HELD[kind] << kind.new }
end

def drop(kind)
  HELD[kind].clear
end

def waste(kind, count)
  count.times { kind.new }
end

# Leaves no stray reference on the machine's stack, which the GC scans.
def collect(**options)
  Array.new(3) { [[Object.new.inspect]].flatten }
  GC.enable
  GC.start(**options)
  GC.disable if options.empty?
end

def in_worker
  Process.wait(fork do
    yield
    Process.kill(:KILL, Process.pid)
  end)
end

GC.disable
$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  eval(line) # rubocop:disable Security/Eval
  puts "done"
end
