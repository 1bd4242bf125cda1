# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Hot code for a JIT. It runs the part that its argument names until that is compiled, stops itself
# if STOP is set, says "ready", and goes on for ever.

# Each method has a part that runs once, and a loop.
class Pricing
  def total(count)
    label = "total".dup
    sum = i = 0
    while i < count # hot
      sum = ((sum * 31) + i) & 0xffff # hot
      i += 1 # hot
    end
    sum + label.size
  end

  # Nearly all of this is in C functions that have no frame, and for which no pc is stored.
  def compare(count, left = "a" * 20_000, right = "a" * 20_000)
    label = "compare".dup
    same = i = 0
    while i < count
      i += 1
      same += 1 if left == right # compares
    end
    same + label.size
  end

  def shares(count)
    sum = i = 0
    while i < count
      sum = left(sum) & 0xffff
      sum = right(sum, i) & 0xffff
      i += 1
    end
    sum
  end

  def left(number)
    tripled = (number * 3) + 1
    tripled.odd? ? tripled ^ 5 : tripled >> 1
  end

  def right(number, step)
    number += step if number < 1000
    number -= 7
    number * 5
  end
end

# A real gem's work.
def documenter
  require "rdoc"
  text = File.read(RDoc::Markup.const_source_location(:Parser).first).scan(/^ *# ?(.*)/).join("\n")
  -> { RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text) }
end

pricing = Pricing.new
name = ARGV.fetch(0)
work = name == "rdoc" ? documenter : -> { pricing.public_send(name, 20_000) }
100.times { name == "rdoc" ? work.call : pricing.public_send(name, 10) }
100.times { work.call } unless name == "compare"
Process.kill(:STOP, Process.pid) if ENV["STOP"]
$stdout.syswrite("ready\n") unless ENV["STOP"]
loop { work.call }
