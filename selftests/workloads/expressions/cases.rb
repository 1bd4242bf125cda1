# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Asks for what random expressions do not reach: each kind of variable, object, field and caller.

require_relative "questions"

MISSING = unreadable("no such local")
RUBY_CODE = unreadable("takes Ruby code")

module Shop
  class Cart
    def add(&block)
      block.call
    end

    def self.open
      yield
    end

    define_method(:made) { |&block| block.call }

    def later
      -> { Process.kill(*ask('within("Shop::Cart#later")' => false)) }
    end
  end

  module Taxed
    def tax
      $~ = nil
      yield
    end
  end
  Cart.include(Taxed)

  @setting = :on
  def self.configured
    Process.kill(*ask("@setting" => :on, "@other" => nil, "self" => Shop, "self.class" => Module))
  end
end

def parameters(plain, optional = 2, *rest, last, key:, other: 6, **more, &block)
  größe = 7
  Process.kill(*ask("plain" => 1, "optional" => 2, "rest.size" => 0, "last" => 3, "key" => 4,
                    "other" => 6, "more[:z]" => 5, "größe" => 7, "unset" => nil, "typo" => MISSING,
                    "typo || true" => MISSING, "true || typo" => true,
                    "block" => block_given? ? unreadable("not computed") : nil))
  unset = block
  Process.kill(*ask("block" => unset))
  [plain, optional, rest, last, key, other, more, größe]
end

def scopes(outer, message)
  shadowed = :method
  [1].each do |first; shadowed|
    shadowed = :block
    proc do |&inner|
      Process.kill(*ask("outer + first" => 11, "shadowed" => :block, "inner.class" => Proc,
                        "local(:message)" => message, "caller_only" => MISSING))
      [first, shadowed, inner]
    end.call { nil }
  end
  eval('late = 3; Process.kill(*ask("late * outer" => 30))', binding, __FILE__, __LINE__)
  1.tap { Process.kill(*ask("outer" => outer, "shadowed" => shadowed, "first" => MISSING)) }
  raise IOError
rescue IOError => e
  Process.kill(*ask("e.class" => IOError, "outer" => outer))
  e
end

def subclasses
  lax = Class.new(Hash) { define_method(:[]) { |key| super(key.to_s) } }[{ "id" => 1 }]
  kind = Class.new(Hash) { define_method(:default) { |_| 5 } }[{ id: 1 }]
  safe = Class.new(String).new("eu")
  liar = (+"eu").tap { |text| text.define_singleton_method(:==) { |_| false } }
  short = Class.new(Array) { define_method(:size) { 0 } }.new(2)
  ratio = 1r
  Process.kill(*ask("lax[:id]" => RUBY_CODE, 'lax.to_h["id"]' => 1, "lax.size" => 1,
                    "kind[:id]" => 1, "kind[:no]" => RUBY_CODE, 'safe == "eu"' => true,
                    'liar == "eu"' => RUBY_CODE, 'liar.to_s == "eu"' => true,
                    "liar.class" => String, "short.size" => RUBY_CODE, "short.to_a.size" => 2,
                    "short.length" => 2, "ratio == 1" => RUBY_CODE, "1 == ratio" => RUBY_CODE,
                    "ratio == nil" => false, "ratio" => ratio, "safe.class" => safe.class))
  [lax, kind, liar, short]
end

def large
  text = "#{'é' * 70_000}needle"
  table = (1..15_000).to_h { |number| ["key#{number}", number] }
  vast = Array.new(200_000, 0)
  tagged = (+"").tap { |string| string.instance_variable_set(:@tag, 1) }
  wide = Object.new.tap { |one| 300.times { |at| one.instance_variable_set("@v#{at}", at) } }
  Process.kill(*ask("text.size" => 70_006, 'text.include?("éneedle")' => true, "text" => text,
                    "text[-6]" => "n", 'table["key15000"]' => 15_000, "table.size" => 15_000,
                    "vast[-1]" => 0, "vast.include?(1)" => unreadable("too much"),
                    "tagged.@tag" => 1, "text.@tag" => nil,
                    "wide.@v0 + wide.@v299" => 299))
  [table, vast, tagged, wide]
end

# The same programs meet a variable, a class name and a symbol that did not exist the first time.
def latecomers
  object = Class.new.new
  table = {}
  texts = ["object.@newcomer", 'object.class == "Newcomer"', "table[:newcomer]"]
  Process.kill(*ask(texts.zip([nil, false, nil])))
  object.instance_variable_set(%w[@new comer].join, 1)
  Object.const_set(%w[New comer].join, object.class)
  table[%w[new comer].join.to_sym] = 2
  Process.kill(*ask(texts.zip([1, true, 2])))
end

def fields
  error = EOFError.new("the end")
  Process.kill(*ask({ "class" => EOFError, 'class == "EOFError"' => true,
                      "class != IOError" => true,
                      'class.start_with?("EOF")' => true, "message" => "the end",
                      "subject.is_a?(IOError)" => true, "value($arg0).class" => EOFError,
                      'state == "gvl" && state == :gvl' => true, "state" => Spelled.new("name gvl"),
                      "address" => Spelled.new("address #{address_of(error)}"), "$arg1" => 0,
                      "cstring($arg1)" => nil, "value($arg1)" => false, "value(11)" => 5,
                      "value(-8)" => unreadable("not a Ruby"), "int32(0x1ffffffff)" => -1,
                      "value(4096)" => unreadable("not in memory"), "$pid" => Process.pid,
                      "cstring(-1)" => unreadable("not in memory"), "$thread" => "comm" }, error))
  error = KeyError.new
  Process.kill(*ask({ "message" => "KeyError" }, error))
  Process.kill(*ask({ "message" => unreadable("not computed") }, error = RuntimeError.new(:odd)))
  Process.kill(*ask({ "real_class" => RuntimeError }, error.singleton_class))
  text = "-a C string é#{'.' * 40}\0more".dup
  Process.kill(*ask({ "cstring($arg0 + 1)" => text[1..-6] }, [text].pack("p").unpack1("Q")))
  Thread.current.name = "wörker"
  Process.kill(*ask("$thread" => "wörker", "$thread.size" => 6))
end

def callers
  cart = Shop::Cart.new
  Shop::Cart.open do
    cart.tax do
      cart.made do
        [1].each_index do
          Process.kill(*ask('within("Shop::Cart.open")' => true,
                            'within("Shop::Cart#open")' => false,
                            'within("Shop::Taxed#tax")' => true, 'within("Cart.open")' => false,
                            'within("Shop::Cart#made")' => true,
                            'within("Shop::Cart#add")' => false,
                            'within("Array#each_index")' => true, 'within("callers")' => true,
                            'within("Object#callers") ? 1 + $depth : 0' => caller(0).size + 2))
        end
      end
    end
  end
  cart.add { Process.kill(*ask('within("Shop::Cart#add")' => true)) }
  cart.later.call
  Fiber.new { |own| Process.kill(*ask("own" => own, 'within("callers")' => false)) }.resume(4)
end

caller_only = parameters(1, 3, key: 4, z: 5)
parameters(1, 3, key: 4, z: 5) { caller_only }
scopes(10, "mine")
Shop.configured
subclasses
large
latecomers
fields
callers
Process.kill(*ask("caller_only.size" => 8, "self" => self))
