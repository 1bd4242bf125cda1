# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reads lines such as "yield 100", calls one C function that many times, and answers "done".
# Each call_* method reaches its function exactly once.
class Calls
  ONE = [1].freeze

  def repeat(name, count)
    send(name) while (count -= 1) >= 0
  end

  # C enters the VM, through rb_vm_exec, to run a block.
  def call_vm_exec
    instance_eval { nil }
  end

  # Array#reverse_each is C, and uses rb_yield, on every Ruby.
  def call_yield
    ONE.reverse_each { nil }
  end

  def call_make_exception
    raise ArgumentError, "expected"
  rescue ArgumentError
    nil
  end

  def call_getppid
    Process.ppid
  end
end

$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  name, count = line.split
  Calls.new.repeat("call_#{name}", Integer(count))
  puts "done"
end
