# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: plugins.rb DIR
# Spins in one library until a line comes, then unloads it and spins in another. It prints the
# address of each one's function.

require "fiddle"
require "io/wait"

def spin_in(number)
  library = Fiddle.dlopen("#{ARGV.fetch(0)}/plugin_#{number}.so")
  spin = Fiddle::Function.new(library["spin_#{number}"], [Fiddle::TYPE_LONG], Fiddle::TYPE_VOID)
  puts spin.to_i
  spin.call(1_000_000) until $stdin.wait_readable(0)
  $stdin.gets
  library.close
end

def first; spin_in(1); end

def second; spin_in(2); end

$stdout.sync = true
first
second
