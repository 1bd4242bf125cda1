# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The program whose memory the fuzzers read. It has each kind of object, frame and waiting thread,
# and stops itself among local variables of each type. It runs on Ruby 2.6 and later.

require "fiber" if RUBY_VERSION < "3.1" # rubocop:disable Lint/RedundantRequireStatement
require_relative "../workloads/heap/commands"
def Commands.serve; end
require_relative "../workloads/heap/holders"

# Its frames and variables are what is read.
module Shop
  # A frame with an svar.
  module Taxed
    def tax
      "svar" =~ /s/
      yield
    end
  end

  # Frames of blocks, clauses, evals and anonymous classes.
  class Cart
    include Taxed

    CALL = "def call; yield; end"

    def initialize(count = 2)
      count.times { |at| instance_variable_set("@v#{at}", at.odd? ? "eu" : at) }
    end

    def self.open(&block)
      new.add(&block)
    end

    def add(&block)
      raise IOError
    rescue IOError
      made { tax { [1].each_index { binding.eval("block.call", "(eval)", 7) } } } if block
    end

    define_method(:made) { |&block| Class.new { class_eval CALL }.new.call(&block) }
  end

  def self.dive(depth, &block)
    depth.zero? ? block.call : dive(depth - 1, &block)
  end

  # Enough instructions for each level of the index of lines.
  class_eval "def self.long(sum = 0)\n#{"sum += 1\n" * 300}yield\nend", __FILE__, __LINE__

  # rubocop:disable Lint/UnusedMethodArgument, Metrics/ParameterLists
  def self.stop(cart, wide, error, lax, count = 7, *rest, big: 2**70, ratio: 1.5, huge: 1e300,
                word: "eu", text: "größe #{'é' * 3000}", symbol: :on, fresh: "made #{count}".to_sym,
                list: [1, "two", :three, nil], long: (1..99).to_a, small: { id: 1, "key" => 2 },
                large: (1..99).to_h { |key| ["key#{key}", key] }, none: nil, kind: Cart,
                complex: App::MANY.last, keyed: { 1 => 2, cart => 3 }, &block)
    [list, long, Thread.current, Fiber.current].each { |one| one.instance_variable_set(:@tag, 1) }
    Process.kill(:STOP, Process.pid)
  end
  # rubocop:enable Lint/UnusedMethodArgument, Metrics/ParameterLists

  @setting = :on
end

lock = Mutex.new.lock
reader, = PIPE = IO.pipe
threads = [
  Thread.new { Shop::Cart.open { lock.lock } },
  Thread.new { Shop.dive(40) { Shop.long { reader.read } } },
  Thread.new { Enumerator.new { Shop.dive(2) { sleep } }.next },
  Thread.new { Shop.dive(2100) { sleep } } # deeper than the walker's trail is long
]
threads.first.name = "wörker"
Thread.pass until threads.all?(&:stop?)
OTHERS = [1r, 1i, /a(b)/.match("ab"), binding, Random.new(1), SizedQueue.new(1)].freeze
Thread.current[:user] = "ann"
Thread.current.thread_variable_set(:tenant, 7)
GC.start

lax = Class.new(Hash) { define_method(:[]) { |key| super(key.to_s) } }[{ "id" => 1 }]
Shop::Cart.open { Shop.stop(Shop::Cart.new, Shop::Cart.new(90), EOFError.new("end"), lax) { nil } }
