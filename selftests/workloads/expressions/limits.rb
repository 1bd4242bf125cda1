# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Where Documentation/events.rst lets a value be unreadable, though Ruby has one.
module Limits
  COMPARISONS = %w[== != < <= > >=].freeze
  ARITHMETIC = %w[+ - * / % << >> & | ^ ~ -@].freeze
  PLAIN = [Encoding::UTF_8, Encoding::BINARY, Encoding::US_ASCII].freeze
  KEYS = [Symbol, String, Integer, NilClass, TrueClass, FalseClass].freeze

  class << self
    # Not what would change a value or fill the memory, nor a class that stands for its name, nor
    # what depends on which String or NaN a literal is.
    def fair?(name, left, right)
      return !(left.is_a?(String) || left.is_a?(Array)) if %w[* %].include?(name)
      return left.is_a?(Integer) && !(right.is_a?(Numeric) && right.abs > 200) if name =~ /<<|>>/

      [left, right].none?(Module) || %w[&& ||].include?(name) || [left, right].all?(Module)
    end

    def excused?(name, left, right = left)
      return false if ["&&", "||", "!", "nil?", "class"].include?(name) || name.start_with?("is_a?")
      return true if [left, right].any? { |value| odd_text?(value) }
      return uncompared?(name, left, right) if COMPARISONS.include?(name)
      return uncalculated?(name, left, right) if ARITHMETIC.include?(name)

      unanswered?(name, left, right)
    end

    private

    def odd_text?(value)
      value.is_a?(String) && !(PLAIN.include?(value.encoding) && value.dup.valid_encoding?)
    end

    def small?(value)
      value.is_a?(Integer) && INT64.cover?(value)
    end

    def uncompared?(name, left, right)
      both = [left, right]
      return true if both.all? { |value| value.is_a?(Numeric) && value.abs >= 2**64 }
      return true if !%w[== !=].include?(name) && [Hash, Module].any? { |kind| both.all?(kind) }

      both.all?(Array) || both.all?(Hash)
    end

    def uncalculated?(name, left, right)
      return false if [nil, true, false].include?(left) || (name == "-@" && left.is_a?(Float))
      return true unless small?(left) && small?(right)

      !small?(if %w[~ -@].include?(name)
                left.send(name)
              else
                right.zero? ? 0 : left.send(name, right)
              end)
    end

    def unanswered?(name, left, right)
      case left
      when Hash then name == "to_s" || (name =~ /\[|key|incl/ && unfound?(left, right))
      when Array then unlisted?(name, left, right)
      when String, Symbol then name == "@" || (name == "[]" ? !small?(right) : long?(right))
      when Integer then name != "@" && !(name == "[]" && small?(left) && small?(right))
      when Module then name != "to_s" || !left.name
      else name == "to_s" && !left.nil?
      end
    end

    def long?(value)
      value.is_a?(String) && value.bytesize > MAX_TEXT
    end

    def unlisted?(name, array, item)
      return array.any? { |element| excused?("==", element, item) } if name == "include?"

      name == "to_s" || (name == "[]" && !small?(item))
    end

    def unfound?(hash, key)
      return true unless KEYS.include?(key.class) && (!key.is_a?(Integer) || small?(key))
      return true if hash.default_proc && !hash.key?(key)
      return key.is_a?(String) || (key.is_a?(Integer) && key.bit_length > 62) if
        hash.compare_by_identity?

      key.is_a?(String) && hash.keys.any? { |other| odd_text?(other) && other.b == key.b }
    end
  end
end
