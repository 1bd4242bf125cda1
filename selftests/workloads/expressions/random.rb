# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# random.rb SEED ROUNDS: asks random expressions over random values, and expects what Ruby says.

require_relative "questions"
require_relative "terms"
require_relative "values"

PER_ROUND = 100

# Its frame and its variables are what the expressions see.
class Scene
  def initialize
    (%i[@p @q @r @s].sample(rand(5)) | [:@t]).each do |name|
      instance_variable_set(name, Values.any)
    end
  end

  def play(a, b = Values.integer, *, c:, d: Values.any)
    e = Values.hash_of(2)
    [Values.string].each do |f|
      g = Values.array(2)
      h = Values.object(2)
      terms = Terms.new(binding, %w[a b c d e f g h self @p @q @r @s @t])
      drawn = Array.new(PER_ROUND) { rand(4).zero? ? terms.plain : terms.any(rand(1..4)) }
      pairs = drawn.map { |term| [term.text, term.answer] }
      Process.kill(*ask(pairs))
    end
  end
end

$VERBOSE = nil
srand Integer(ARGV[0])
Integer(ARGV[1]).times do |round|
  Scene.new.play(Values.integer, c: Values.any)
  GC.start if round.odd?
  GC.compact if round % 8 == 7 && GC.respond_to?(:compact)
end
