# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Containers of every kind, and the ways to put an Item into each and to take one out.

require "set"

Item = Class.new

# A kind is a lambda that makes a container, and lambdas that change one.
module Containers
  KINDS = {} # rubocop:disable Style/MutableConstant
  RANDOM = Random.new(Integer(ENV.fetch("RPROF_SEED", 1)))
  # Few keys keep a table small, and many make it grow.
  SPANS = [3, 8, 9, 40].freeze

  class << self
    attr_accessor :span

    def kind(name, make, changes)
      KINDS[name] = [make, changes]
    end

    def number(limit = span)
      RANDOM.rand(limit)
    end

    def pick(list)
      list.to_a.sample(random: RANDOM)
    end

    def item
      Item.new
    end

    def items
      Array.new(number) { item }
    end

    def key
      pick([number, number, :"k#{number}", "k#{number}", item])
    end

    def name(prefix)
      :"#{prefix}#{number}"
    end

    def member_names(count)
      Array.new(count) { |n| :"m#{n}" }
    end

    def closure(secret = item)
      proc { secret }
    end

    # Runs each lambda that it is sent, and has none of them on its stack in between.
    def errand_fiber
      Fiber.new { loop { Fiber.yield.call && nil } }.tap(&:resume)
    end
  end

  hash = [
    *[->(h) { h[key] = item }] * 6,
    *[->(h) { h.delete(pick(h.keys)) }] * 3,
    ->(h) { h.shift unless h.empty? },
    ->(h) { h.delete_if { number(3).zero? } },
    ->(h) { h.select! { number(4).positive? } },
    ->(h) { h.each_key { |k| h.delete(k) if number(4).zero? } },
    ->(h) { h.transform_values! { |v| pick([v, v, nil]) } },
    ->(h) { h.compact! },
    ->(h) { h.rehash },
    ->(h) { h.replace(h.dup.tap { |copy| copy.delete(pick(copy.keys)) }) },
    ->(h) { h.merge!(key => item, key => item) },
    ->(h) { h.clear if number(3).zero? },
    ->(h) { h.default = pick([item, nil]) },
    ->(h) { h.default_proc = pick([closure, nil]) }
  ]
  kind "Hash", -> { {} }, hash
  kind "Hash by identity", -> { {}.compare_by_identity }, hash

  array = [
    *[->(a) { a.push(*items) }] * 3,
    ->(a) { a.unshift(item) },
    ->(a) { a.pop },
    ->(a) { a.pop(number) },
    ->(a) { a.shift },
    ->(a) { a.shift(number) },
    ->(a) { a.slice!(number, number) },
    ->(a) { a.delete_at(number) },
    ->(a) { a.reject! { number(3).zero? } },
    ->(a) { a[number] = item },
    ->(a) { a.compact! },
    ->(a) { a.uniq! },
    ->(a) { a.dup },
    ->(a) { a.replace(a.drop(number)) },
    ->(a) { a.replace(items) },
    ->(a) { a.clear }
  ]
  kind "Array", -> { [] }, array
  kind "slice of an Array", -> { Array.new(50) { item }[number, 30] }, array

  kind "Set", -> { Set.new }, [
    *[->(s) { s << key }] * 4,
    *[->(s) { s.delete(pick(s)) }] * 2,
    ->(s) { s.merge(items) },
    ->(s) { s.delete_if { number(3).zero? } },
    ->(s) { s.subtract(s.first(number)) },
    ->(s) { s.compare_by_identity if number(9).zero? },
    ->(s) { s.replace(items) },
    ->(s) { s.reset },
    ->(s) { s.clear if number(3).zero? }
  ]

  variables = [
    *[->(o) { o.instance_variable_set(name("@v"), item) }] * 3,
    ->(o) { o.instance_variable_set(name("@v"), nil) },
    *[->(o) { o.remove_instance_variable(pick(o.instance_variables)) if any_variable?(o) }] * 2,
    ->(o) { o.instance_variables.each { |v| o.remove_instance_variable(v) } if number(9).zero? },
    ->(o) { o.object_id }
  ]

  def self.any_variable?(object)
    !object.instance_variables.empty?
  end

  # Its instances have so many orders of variables that Ruby gives up on their shapes.
  Varied = Class.new
  20.times { |n| Varied.new.instance_variable_set("@first#{n}", n) }

  kind "Object", -> { Class.new.new }, variables
  kind "Object without a shape", -> { Varied.new }, variables
  kind "String with variables", -> { +"text" }, variables
  kind "Array with variables", -> { [] }, variables + array
  kind "Hash with variables", -> { {} }, variables + hash
  kind "Time with variables", -> { Time.at(0) }, variables
  kind "Regexp with variables", -> { Regexp.new("a") }, variables
  kind "Exception", -> { KeyError.new("no key", receiver: item, key: item) }, variables

  kind "Struct", -> { Struct.new(*member_names(1 + (2 * span))).new },
       variables + ([->(s) { s[number] = pick([item, item, nil]) }] * 6)
  if defined?(Data) && Data.respond_to?(:define)
    kind "Data", -> { Data.define(*member_names(span)).new(*Array.new(span) { item }) },
         [->(d) { d.with(m0: item) }]
  end
  kind "Range", -> { Range.new(*[item] * 2) }, [->(r) { r.dup }]

  members = variables + [
    *[->(m) { name("C").then { |c| m.const_set(c, item) unless m.const_defined?(c) } }] * 2,
    ->(m) { m.send(:remove_const, pick(m.constants)) unless m.constants.empty? },
    *[->(m) { m.class_variable_set(name("@@v"), item) }] * 2, # rubocop:disable Style/ClassVars
    ->(m) { m.remove_class_variable(pick(m.class_variables)) unless m.class_variables.empty? }
  ]
  kind "Module", -> { Module.new }, members
  kind "Class", -> { Class.new }, members

  # A call leaves its method in caches, which outlast the method.
  def self.definitions(owner)
    [*[->(o) { owner[o].define_method(name("m"), closure) }] * 2,
     ->(o) { o.m0 if o.respond_to?(:m0) },
     ->(o) { owner[o].instance_methods(false).each { |m| o.send(m) } },
     *%i[remove_method undef_method].map do |verb|
       ->(o) { owner[o].then { |c| c.send(verb, *c.instance_methods(false).first(number(3))) } }
     end]
  end

  kind "methods", -> { Class.new.new }, definitions(:class.to_proc)
  kind "singleton methods", -> { Object.new }, definitions(:singleton_class.to_proc)
  kind "inherited methods", -> { Class.new(Class.new).new },
       definitions(->(o) { o.class.superclass })
  kind "included methods", -> { Class.new.include(Module.new).new },
       definitions(->(o) { o.class.ancestors[1] })

  queue = [
    *[->(q) { items.each { |each| q << each } }] * 2,
    ->(q) { q.pop unless q.empty? },
    *[->(q) { [number, q.size].min.times { q.pop } }] * 2,
    ->(q) { q.clear if number(3).zero? }
  ]
  kind "Queue", -> { Queue.new }, queue
  kind "SizedQueue", -> { SizedQueue.new(1 << 20) }, queue

  thread = [
    ->(t) { t[name("k")] = pick([item, item, nil]) },
    ->(t) { t.thread_variable_set(name("k"), pick([item, item, nil])) }
  ]
  kind "Thread", -> { Thread.new { Thread.stop }.tap { |t| Thread.pass until t.stop? } }, thread
  kind "Thread that has ended", -> { Thread.new(item) { item }.join }, thread

  storage = [->(f) { f.resume(-> { Thread.current[name("k")] = pick([item, item, nil]) }) }]
  if Fiber.respond_to?(:[]=)
    storage << ->(f) { f.resume(-> { Fiber[name("k")] = pick([item, item, nil]) }) }
  end
  kind "Fiber", -> { errand_fiber }, storage
  kind "Fiber that has ended", -> { Fiber.new { item }.tap { |f| f.resume(item) } }, variables
  kind "Fiber that has not begun", -> { Fiber.new(&closure) }, variables

  locals = [->(b) { b.local_variable_set(pick([:secret, name("v")]), pick([item, nil])) }]
  kind "Binding", -> { closure.binding }, locals
  kind "Proc", -> { closure }, [->(p) { locals.first.call(p.binding) }]
  kind "Method", -> { item.method(:itself) }, variables

  kind "Enumerator", -> { items.each }, [
    ->(e) { e.next if e.any? && (e.rewind if number(2).zero?) },
    ->(e) { e.rewind }
  ]

  # The main Ractor, since with a second one Ruby would list only shareable objects.
  if defined?(Ractor)
    ports = [Ractor.current, *(Array.new(2) { Ractor::Port.new } if defined?(Ractor::Port))]
    waiting = ports.to_h { |port| [port, 0] }
    post = ->(to) { waiting[to] += items.each { |message| to.send(message) }.size }
    receive = lambda do |at|
      waiting[at] -= [number, waiting[at]].min.times { (at.is_a?(Ractor) ? Ractor : at).receive }
    end
    kind "Ractor", -> { Ractor.current },
         [*[->(_) { post[pick(ports)] }] * 3, *[->(_) { receive[pick(ports)] }] * 2]
  end

  # What these put away is held by a root.
  kind "roots", -> { Object.new }, [
    ->(_) { $stored = pick([item, nil]) }, # rubocop:disable Style/GlobalVars
    ->(o) { ObjectSpace.define_finalizer(o, closure) },
    ->(o) { ObjectSpace.undefine_finalizer(o) },
    ->(_) { trap(:USR1, pick([closure, "DEFAULT"])) },
    ->(_) { Thread.current[name("k")] = pick([item, nil]) }
  ]

  weak = [
    ->(m) { m[item] = item },
    ->(m) { m[pick(Containers::KEYS)] = item },
    ->(m) { m.delete(pick(Containers::KEYS)) if m.respond_to?(:delete) }
  ]
  KEYS = Array.new(9) { Object.new }.freeze
  kind "WeakMap", -> { ObjectSpace::WeakMap.new }, weak
  kind "WeakKeyMap", -> { ObjectSpace::WeakKeyMap.new }, weak if defined?(ObjectSpace::WeakKeyMap)
end
