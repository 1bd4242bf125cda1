# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Calls methods as its input says, "NAME COUNT" on each line, and answers with how often. The calls
# are slow enough that a probe can follow the compiler, and have the number of the call as `count`.

# Each method is entered by YJIT in a way of its own.
class Till
  RATE = 3

  def initialize
    @rate = 2
  end

  def ring(sku, count, note)
    note.size + sku.size + count
  end

  # Its first instruction has a chain of guards, one for each shape of receiver.
  def guarded(count)
    @rate * count
  end

  def optional(count, sku = "default", note = :none, keyword: 1)
    [count, sku, note, keyword].size
  end

  # A block ends before a constant, so calls with and without the argument meet there.
  def constant(count, extra = 1)
    RATE * count * extra
  end

  # Arithmetic on a Bignum leaves for the interpreter.
  def exits(count, factor)
    (factor * factor * factor) + count
  end

  define_method(:made) { |count| count.succ.succ }

  def same(count) = count

  # Its first instruction is a jump into the loop.
  def loops(count, left)
    left -= 1 while left > 0 # rubocop:disable Style/NumericPredicate
    count
  end
end

# It has another shape.
class OtherTill < Till
  def initialize
    @other = 1
    super
  end
end

TILLS = [Till.new, OtherTill.new].freeze
SKUS = %w[apple pear].freeze

def ring(till, count) = till.ring(SKUS[count % 2], count, :"note #{count % 3}")

def guarded(till, count) = till.guarded(count)

def optional(till, count) = count % 4 < 2 ? till.optional(count) : till.optional(count, "a", :b)

def constant(till, count) = count % 4 < 2 ? till.constant(count) : till.constant(count, 2)

def exits(till, count) = till.exits(count, 1 << (count % 30))

def made(till, count) = till.made(count)

def loops(till, count) = till.loops(count, 3)

def same(till, count) = till.same(count)

# YJIT throws away the code that has taken the constant for granted, and then all code.
def invalidate(_till, count)
  Till.const_set(:RATE, Till.send(:remove_const, :RATE) + 1)
  TracePoint.new(:c_call) { nil }.enable { nil } if count.odd?
end

def matches(_till, count) = /p+/.match?(SKUS[count % 2], count % 3)

def pads(_till, count) = [SKUS[0].ljust(count % 9, "."), SKUS[0].center(9)]

# One function serves both.
def twins(_till, count) = count.even? ? SKUS[0].intern : SKUS[0].to_sym

def naps(_till, count) = sleep(count % 4 == 3 ? 0.3 : 0)

$stdout.sync = true
puts "ready"
total = Hash.new(0)
$stdin.each_line do |line|
  name, count, pause = line.split
  Integer(count).times do
    send(name, TILLS[total[name] % 2], total[name])
    total[name] += 1
    sleep Float(pause) if pause
  end
  puts total[name]
end
