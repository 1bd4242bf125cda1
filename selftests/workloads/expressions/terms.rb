# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Random expressions. Each is written with no more brackets than Ruby's precedence needs, and it is
# Ruby that evaluates the text.

require_relative "limits"

# `ruby` differs from `text` only in how it reads another object's instance variable. A term is
# `excused` if the manual lets some part of it be unreadable.
Term = Struct.new(:text, :ruby, :level, :excused, :value, :raised) do
  def answer
    return unreadable if raised

    excused ? either(value, unreadable) : value
  end

  def at(least)
    level >= least && rand(12).positive? ? self : Term.new("(#{text})", "(#{ruby})")
  end
end

# Makes terms over the variables of one binding.
class Terms
  LEVELS = [%w[?], %w[||], %w[&&], %w[== !=], %w[< <= > >=], %w[| ^], %w[&], %w[<< >>], %w[+ -],
            %w[* / %], %w[! ~ -@]].freeze
  PRIMARY = LEVELS.size
  NUMERALS = ["%d", "%d", "%#+x", "%#+b", "%#+o"].freeze
  INFIXES = (LEVELS[1..-2].flatten + %w[== != && ||]).freeze
  QUERIES = %w[size length bytesize empty? nil? class to_s].freeze
  SEARCHES = %w[[] [] [] key? include? start_with? end_with?].freeze
  CLASSES = %w[Integer Numeric String Comparable Enumerable Hash Kernel NilClass
               Values::Tidy].freeze

  def initialize(scope, names)
    @scope = scope
    @names = names
  end

  # Most random terms raise, which shows little; so most of those are drawn again.
  def any(depth)
    loop do
      term = if depth.zero?
               leaf
             else
               send(%i[infix infix infix prefix choice query search search
                       ivar].sample, depth - 1)
             end
      return term if term && (!term.raised || rand(25).zero?)
    end
  end

  # Of the kind that most conditions are, and that has a way of its own through the module.
  def plain
    terms = Array.new(rand(1..3)) { plain_comparison }
    terms.reduce do |left, right|
      operator = %w[&& && ||].sample
      level = level_of(operator)
      make("%s #{operator} %s", level, [[left, level], [right, level + 1]])
    end
  end

  private

  def plain_comparison
    loop do
      left = [leaf, leaf, ivar(0)].sample
      right = left && literal([left.value, left.value, Values.key, false].sample)
      term = right && joined(%w[== == != != < >= &].sample, left, right)
      return term if term && !term.raised
    end
  end

  def make(pattern, level, parts, excused: false, ruby: pattern)
    shown = parts.map { |part, least| part.at(least) }
    term = Term.new(format(pattern, *shown.map(&:text)), format(ruby, *shown.map(&:ruby)), level,
                    excused || parts.any? { |part, _| part.excused })
    term.tap { term.value = @scope.eval(term.ruby) }
  rescue StandardError
    term.tap { term.raised = true }
  end

  def leaf
    return make(@names.sample, PRIMARY, []) if rand(3).positive?

    literal([Values.integer, Values.integer, Values.float, Values.key].sample) || leaf
  end

  def literal(value)
    text = case value
           when Integer then INT64.cover?(value) && format(NUMERALS.sample, value)
           when Float then value.finite? && value.inspect
           when String then value.bytesize < 99 && value.dup.force_encoding("UTF-8").inspect
           when Symbol then value != :+ && value.inspect
           when nil, true, false then value.inspect
           end
    text && make(text.delete_prefix("+").gsub("%", "%%"), PRIMARY, [])
  end

  # Something that `value` is likely to equal or to hold.
  def akin(value, depth)
    near = case value
           when Hash then value.keys.sample
           when Array then [value.sample, rand(-5..5)].sample
           when String then [value.b, value.b[rand(-3..2), rand(4)], rand(-3..3)].sample
           when Numeric then [value, value.finite? && value.to_i, value.to_f].sample
           else value
           end
    (rand(2).zero? && literal(near)) || any(rand(0..depth))
  end

  def level_of(operator)
    LEVELS.index { |operators| operators.include?(operator) }
  end

  def infix(depth)
    left = any(depth)
    joined(INFIXES.sample, left, akin(left.value, depth))
  end

  def joined(operator, left, right)
    level = level_of(operator)
    return unless Limits.fair?(operator, left.value, right.value)

    make("%s #{operator.sub('%', '%%')} %s", level,
         [[left, level == level_of("==") ? level + 1 : level], [right, level + 1]],
         excused: Limits.excused?(operator, left.value, right.value))
  end

  def prefix(depth)
    operator = LEVELS.last.sample
    operand = any(depth)
    make("#{operator[0]} %s", PRIMARY - 1, [[operand, operator == "~" ? PRIMARY : PRIMARY - 1]],
         excused: Limits.excused?(operator, operand.value))
  end

  def choice(depth)
    make("%s ? %s : %s", 0, [[any(depth), 1], [any(rand(0..depth)), 0], [any(rand(0..depth)), 0]])
  end

  def query(depth)
    receiver = any(depth)
    name = rand(7).zero? ? "is_a?(#{CLASSES.sample})" : QUERIES.sample
    make("%s#{'&' if rand(5).zero?}.#{name}", PRIMARY, [[receiver, PRIMARY]],
         excused: Limits.excused?(name, receiver.value))
  end

  def search(depth)
    name = SEARCHES.sample
    receiver = any(depth)
    argument = akin(receiver.value, depth)
    return unless Limits.fair?(name, receiver.value, argument.value)

    make(name == "[]" ? "%s[%s]" : "%s.#{name}(%s)", PRIMARY, [[receiver, PRIMARY], [argument, 0]],
         excused: Limits.excused?(name, receiver.value, argument.value))
  end

  def ivar(depth)
    receiver = any(depth)
    name = Values::IVARS.sample
    return if receiver.value.instance_variables.empty? && rand(20).positive?

    make("%s.#{name}", PRIMARY, [[receiver, PRIMARY]],
         ruby: "%s.instance_variable_get(:#{name})",
         excused: Limits.excused?("@", receiver.value))
  end
end
