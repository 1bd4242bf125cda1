# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Asks for what lies beyond the innermost frame: callers, the thread and the fiber, and variables
# that Ruby keeps outside their objects. Also for what stands in for an unreadable value.

require "fiber" if RUBY_VERSION < "3.1"
require_relative "questions"

MISSING = unreadable("no such local")
# More than a JIT waits for.
WARM = 40

# Ruby gives the answers, with methods to match the expressions' words.
def as_ruby(*texts)
  ask(texts.to_h do |text|
    code = text.gsub(/\.(@\w+)/, '.instance_variable_get(:\1)')
    [text, yield.eval(code)]
  end)
end

class Server
  def handle(env, port, &block)
    @port = port
    count = env.size + port
    [1].each_entry { nest(3, &block) }
    count
  end

  def nest(level, &block)
    level.zero? ? block.call : [1].each.map { nest(level - 1, &block) }
  end

  %i[first second].each { |name| define_method(name) { |own, &block| block.call || own } }
end

def callers(port, stop)
  env = { "PATH_INFO" => "/orders/#{port}", port: port }
  Server.new.handle(env, port) do
    next unless stop

    Process.kill(*ask('within("Server#handle") { env["PATH_INFO"] }' => env["PATH_INFO"],
                      'within("Server#handle") { count - @port }' => env.size,
                      'within("Server#handle") { self.class }' => Server,
                      'within("Server#handle") { local(:env) }[:port] + port' => 2 * port,
                      'within("Server#handle") { stop }' => MISSING,
                      'within("Server#nest") { level }' => 0, 'within("nest") { level }' => 0,
                      'within("Server#nest") { within("handle") { port } + level }' => port,
                      'within("handle") { port } + within("handle") { count }' => (2 * port) + 2,
                      'within("Client#handle") { typo }' => nil, 'within("absent") { 1 }' => nil,
                      'within("Enumerable#each_entry") { self[0] }' => 1,
                      'within("Enumerable#each_entry") { port }' => MISSING,
                      'within("Process.kill") { self }' => Process))
  end
end

# Two methods with one block have frames that look the same.
def twins
  %i[first second first].each do |name|
    Server.new.send(name, name) do
      Process.kill(*ask('within("Server#second") { own }' => name == :second ? name : nil))
    end
  end
end

# Each step takes the rest of a route, and goes on in its own way. Some leave hidden frames.
class Maze
  STEPS = %i[plain again hidden rescued evaluated made].freeze

  def go(route, seen)
    return send(route.first, route.drop(1), seen.merge(route.first => route.size - 1)) if route.any?

    Process.kill(*ask(STEPS.map do |step|
      ["within('Maze##{step}') { route.size } rescue :never", seen[step]]
    end))
  end

  def plain(route, seen)
    go(route, seen)
  end

  def again(route, seen)
    if route.first == :again
      again(route.drop(1),
            seen.merge(again: route.size - 1))
    else
      go(route, seen)
    end
  end

  def hidden(route, seen)
    [1].each_with_index.map { go(route, seen) }
  end

  def rescued(route, seen)
    raise IOError
  rescue IOError
    go(route, seen)
  end

  def evaluated(route, seen)
    eval("go(route, seen)", binding, __FILE__, __LINE__)
  end

  define_method(:made) { |route, seen| go(route, seen) }
end

def mazes
  random = Random.new(1)
  60.times do |round|
    GC.start if (round % 10).zero?
    steps = Maze::STEPS.sample(1 + random.rand(4), random: random)
    Maze.new.go(Array.new(random.rand(30)) { steps.sample(random: random) }, {})
  end
end

def current
  texts = ["Thread.current[:user]", 'Thread.current["user"]', "Thread.current[:k37]",
           "Thread.current[:nobody]", "Thread.current.thread_variable_get(:tenant)",
           "Thread.current.thread_variable_get(:user)", "Thread.current.@state&.size",
           "Thread.current.@other", "Thread.current.class", "Fiber.current.@context"]
  Process.kill(*ask("Fiber.current.@context" => nil))
  Process.kill(*as_ruby(*texts) { binding })
  Thread.current[:user] = "ann"
  Thread.current.thread_variable_set(:tenant, 7)
  Thread.current.instance_variable_set(:@state, { a: 1 })
  Fiber.current.instance_variable_set(:@context, :root)
  Process.kill(*as_ruby(*texts, "Fiber.current.class") { binding })
  100.times { |at| Thread.current[:"k#{at}"] = at }
  Thread.current[:user] = nil
  GC.start
  Process.kill(*as_ruby(*texts) { binding })
  Fiber.new do
    Thread.current[:user] = "bob"
    Fiber.current.instance_variable_set(:@context, :inner)
    Process.kill(*as_ruby(*texts) { binding })
  end.resume
end

def tag(object, number)
  object.tap { |one| one.instance_variable_set(:@tag, number) }
end

# The table's bins grow from one byte to four, and some of them are deleted.
def generic
  kinds = [+"", [], {}, Time.now, Mutex.new, Regexp.new("a"), $stdin.dup, proc {},
           *[1, 2, 3, 8, 100].map { |size| Struct.new(*Array.new(size) { |at| :"m#{at}" }).new }]
  kinds.each_with_index { |object, at| tag(object, at) }
  crowd = []
  [0, 60, 1000, 70_000].each do |size|
    crowd = Array.new(size) { |at| tag([], at) }.select.with_index { |_, at| at.odd? }
    GC.start
    texts = kinds.each_index.flat_map { |at| ["kinds[#{at}].@tag", "kinds[#{at}].@none"] }
    texts += (0...crowd.size).step(1 + (size / 100)).map { |at| "crowd[#{at}].@tag" }
    Process.kill(*as_ruby(*texts) { binding })
  end
end

# So many orders of variables make a class give up on shapes.
def shapeless
  kind = Class.new(Array)
  odd = Array.new(20) { |at| kind.new.tap { |one| one.instance_variable_set("@v#{at}", 1) } }
  odd.each_with_index { |one, at| tag(one, at) }
  odd[0].remove_instance_variable(:@v0)
  Process.kill(*as_ruby("odd[19].@tag", "odd[19].@v19", "odd[19].@v0", "odd[0].@v0",
                        "odd[0].@tag") { binding })
  odd
end

def keys
  names = ["gone", "baggage", "current-span", :word, 5]
  small = { 1 => 2, a: 3, "text" => 4 }.merge(names.to_h { |name| [tag(Object.new, name), [name]] })
  large = (1..50).to_h { |at| [at, at] }.merge(small)
  [small, large].each do |table|
    table.delete_if { |_, value| value == ["gone"] }
    @key = :a
    Process.kill(*ask('table[@tag: "current-span"][0]' => "current-span",
                      'table[@tag: "gone"]' => nil,
                      "table[@tag: :word][0]" => :word, "table[@tag: 2 + 3].size" => 1,
                      'table[@name: "baggage"]' => nil, "table[@key]" => 3, 'table["text"]' => 4,
                      "names[@tag: 1]" => unreadable("types")))
  end
end

# The same programs meet a key in one place, in another, deleted, and among keys of its own length.
def moving_keys
  tables = [%w[path host], %w[host verb path], %w[path], %w[pith bath], [],
            ("paaa".."pabz").to_a << "path"]
  tables.product(%i[itself to_sym]).each do |names, kind|
    table = names.each_with_index.to_h { |name, at| [name.send(kind), at] }
    2.times do
      Process.kill(*as_ruby('table["path"]', "table[:path]", 'table.key?("host")') { binding })
      table.delete("path".send(kind))
    end
  end
end

def fallbacks(one)
  vast = Array.new(200_000, 0)
  Process.kill(*as_ruby("one rescue 2", "typo rescue 2", "nil rescue 2", "1 / 0 rescue one",
                        "typo rescue typo rescue 3", "one + (2 * (3 + typo) rescue 4) * 5",
                        "one && typo rescue 6", "(typo rescue nil) || (one == 1 && typo rescue 7)",
                        "typo rescue one ? 8 : 9", "typo rescue one && false") { binding })
  Process.kill(*ask("typo && (one rescue 2)" => MISSING, "typo + (one rescue 2)" => MISSING,
                    "(one rescue 2) + typo" => MISSING, "1 / 0 rescue typo" => MISSING,
                    'within("fallbacks") { typo rescue one }' => one,
                    "vast.include?(1) rescue 2" => unreadable("too much")))
  vast
end

WARM.times { |port| callers(port, false) }
callers(80, true)
GC.start
callers(443, true)
twins
mazes
current
generic
shapeless
keys
moving_keys
fallbacks(1)
