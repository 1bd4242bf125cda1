# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Nests each kind of bytecode in each other kind, two deep, in each kind of scope. A thread sleeps
# in each nest, and prints its name and its caller_locations first. The main thread is in END.

NESTS = {
  "block" => "pass { %s }", "lambda" => "-> { %s }.call", "for" => "for _ in 1..1 do %s end",
  "once" => "/\#{%s}/o", "rescue" => "begin; raise; rescue; %s; end",
  "ensure" => "begin; raise; ensure; %s; end", "eval" => "eval(%p)",
  "instance_eval" => "instance_eval(%p)", "singleton" => "class << Object.new; %s; end",
  "defined" => "@_ = defined?((%s).size)", "default" => "->(_ = (%s)) {}.call"
}.freeze
SCOPES = {
  "top" => "%s", "class" => "class Nest; %s; end",
  "method" => "it = Object.new; def it.run; %s; end; it.run",
  "owned" => "Nest.class_eval { def run; %s; end }; Nest.new.run",
  "define_method" => "Nest.define_method(:run) { %s }; Nest.new.run"
}.freeze
HELD = Queue.new
Thread.abort_on_exception = true

class Nest; end

def pass; yield; end

def hold
  frames = caller_locations(1).map { |frame| "#{frame.path}:#{frame.lineno}:#{frame.label}" }
  HELD << [Thread.current.name, *frames].join("\t")
  sleep
end

SCOPES.keys.product(NESTS.keys, NESTS.keys).each do |scope, outer, inner|
  source = format(SCOPES[scope], format(NESTS[outer], format(NESTS[inner], "hold")))
  code = RubyVM::InstructionSequence.compile(source, "nest.rb")
  Thread.new do
    Thread.current.name = "#{scope} #{outer} #{inner}"
    code.eval
  end
  puts HELD.pop
end

Thread.main.name = "END"
Thread.new do
  puts HELD.pop, "ready"
  $stdout.flush
end
END { pass { /#{hold}/o } } # rubocop:disable Style/EndBlock
