# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Holds one object in each way that Ruby can. Each is the only instance of its class in Held.

require "objspace"
require "set"
require_relative "commands"

module Held
  def self.by(way)
    const_set(way, Class.new).new
  end
end

class Visit
  def initialize(user)
    @number = 1
    @user = user
  end
end

module App
  Pair = Struct.new(:left, :right)
  Wide = Struct.new(*("a".."z").map(&:to_sym), *(1..60).map { |number| :"m#{number}" })
  Link = Struct.new(:next)

  # Its instances have so many orders of variables that Ruby gives up on their shapes.
  class Complex
    def initialize(number, value)
      instance_variable_set("@v#{number}", 1)
      @last = value
    end
  end

  def self.capture(secret)
    -> { secret }
  end

  def self.park(parked)
    Thread.stop
    parked
  end

  def self.pause(paused)
    Fiber.yield
    paused
  end

  def self.farewell(last)
    at_exit { last }
  end

  def self.tagged(object, way)
    object.instance_variable_set(:@tag, Held.by(way))
    object
  end

  def self.plant_in_objects
    const_set :SEEN, Array.new(20) { |index| Visit.new(index == 17 ? Held.by(:Item) : nil) }
    const_set :SMALL, { gone: 1, key: Held.by(:BySymbol) }
    SMALL.delete(:gone)
    const_set :LARGE, (1..99).to_h { |key| [key, key.to_s] }.merge("a\"b" => Held.by(:ByString))
    LARGE[-7] = Held.by(:ByInteger)
    LARGE.delete(50)
    const_set :KEYS, { Held.by(:Key) => 1 }
    const_set :DEFAULT, Hash.new(Held.by(:Default))
    const_set :PAIR, Pair.new(1, Held.by(:Member))
    const_set :WIDE, Wide.new
    WIDE.m60 = Held.by(:WideMember)
    const_set :MANY, Array.new(99) { |n| Complex.new(n, n == 98 ? Held.by(:TooComplex) : nil) }
    const_set :LIST, (1..5000).inject(Held.by(:ListEnd)) { |rest, _| Link.new(rest) }
    const_set :SET, Set[Held.by(:SetMember)]
    const_set :QUEUE, Queue.new << Held.by(:Queued)
    const_set :TEXT, tagged(+"text", :OnString)
    const_set :TAGGED, tagged(Pair.new, :OnStruct)
    const_set :TIME, tagged(Time.now, :OnData)
    const_set :BOUND, Held.by(:Receiver).method(:inspect)
    const_set :EACH, [Held.by(:InExtension)].each
    @config = Held.by(:OnModule)
    class_variable_set :@@count, Held.by(:ClassVariable) # rubocop:disable Style/ClassVars
  end

  def self.plant_in_text
    const_set :MATCH, tagged(Regexp.new("(.)" * 7), :OnRegexp).match("seven groups")
    const_set(:WIDE_TEXTS, %w[UTF-16LE UTF-32BE].map { |name| ("x" * 999).encode(name) })
  end

  def self.plant_behind_others
    orphan = Thread.new do
      Thread.current.thread_variable_set(:kept, Held.by(:EndedThread))
      const_set :ORPHAN, Fiber.new { Fiber.yield }.tap(&:resume)
    end
    orphan.join
    return unless defined?(ObjectSpace::WeakKeyMap)

    const_set :WEAK_KEYS, ObjectSpace::WeakKeyMap.new
    WEAK_KEYS[SEEN] = Held.by(:ByWeakKey)
  end

  def self.plant_in_code
    $kept = Held.by(:Global) # rubocop:disable Style/GlobalVars
    [Held.by(:Traced), nil].each { |secret| trace_var(:$traced, capture(secret)) }
    const_set :HOOK, capture(Held.by(:Closure))
    const_set :FIBER, Fiber.new { pause(Held.by(:FiberStack)) }.tap(&:resume)
    farewell(Held.by(:AtExit))
    ObjectSpace.define_finalizer(SEEN, capture(Held.by(:Finalizer)))
    const_set :WEAK, ObjectSpace::WeakMap.new
    WEAK[SEEN] = ([[[Held.by(:WeakToo)]]].tap { |far| const_set :FAR, far }).flatten.first
    worker = Thread.new do
      Thread.current.name = "worker"
      Thread.current[:cache] = Held.by(:ThreadLocal)
      park(Held.by(:ThreadStack))
    end
    Thread.pass until worker.stop?
  end
end

App.plant_in_objects
App.plant_in_text
App.plant_behind_others
App.plant_in_code
Commands.serve
