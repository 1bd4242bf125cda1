# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Random values, in every form in which Ruby may hold them.
module Values
  EDGES = [31, 32, 53, 62, 63, 64, 70].flat_map { |bits| [2**bits, -2**bits] }.freeze
  FLOATS = [0.0, -0.0, 0.5, -1.5, 2.0, 1e-300, 1e300, 5e-324, Float::INFINITY, -Float::INFINITY,
            Float::NAN].freeze
  WORDS = ["", "a", "b", "ab", "eu", "é", "aé", "日本", "\u{1F600}", "a\0b", "a b", "abcdefgh",
           "abcdefghi", "\xFF", "a\xE6\x97"].freeze
  ENCODINGS = %w[UTF-8 UTF-8 UTF-8 UTF-8 UTF-8 BINARY US-ASCII ISO-8859-1 UTF-16LE].freeze
  IVARS = %i[@p @q @r @s @t @u @v @w @x @y].freeze
  # Orders of assignment soon make the first one's shape too complex.
  CLASSES = %w[Motley Tidy].map { |name| const_set(name, Class.new) }.push(Class.new).freeze

  class << self
    def integer
      [rand(-3..3), rand(-3..9), rand(-70..70), rand(-10**9..(10**9)),
       EDGES.sample + rand(-1..1)].sample
    end

    def float
      [FLOATS.sample, integer.to_f, rand * 200 - 100].sample
    end

    def word
      rand(4).zero? ? WORDS.sample(2).join * [1, 3, 30, 900].sample : WORDS.sample
    end

    # Embedded, on the heap or shared, and with or without a known code range.
    def string
      text = rand(4).zero? ? "-#{word}".b[1..] : word.b
      text.force_encoding(ENCODINGS.sample).tap { text.valid_encoding? if rand(2).zero? }
    end

    def symbol
      [:a, :b, :eu, :+, :é, :"", "made#{rand(3)}".to_sym].sample
    end

    def key
      [symbol, symbol, WORDS.sample, integer, nil, true].sample
    end

    def array(depth)
      list = Array.new([0, 1, 3, 4, 12, 90].sample) { any(depth - 1) }
      rand(4).zero? ? list.drop(1) : list
    end

    def hash_of(depth)
      table = [{}, {}, {}, Hash.new(7), Hash.new { 8 }, {}.compare_by_identity].sample
      [0, 1, 4, 8, 14, 60].sample.times { table[rand(8).zero? ? any(0) : key] = any(depth - 1) }
      table.keys.sample(rand(3)).each { |gone| table.delete(gone) }
      table
    end

    def object(depth)
      made = CLASSES.sample.new
      names = IVARS.first([0, 2, 3, 5, 10].sample)
      names.shuffle! if made.is_a?(Motley)
      names.each { |name| made.instance_variable_set(name, any(depth - 1)) }
      made.remove_instance_variable(names.sample) if names.any? && rand(5).zero?
      %i[itself itself freeze singleton_class object_id].sample.then { |how| made.send(how) }
      made
    end

    def any(depth = 2)
      kind = rand(depth.positive? ? 10 : 7)
      return send(%i[array hash_of object][kind - 7], depth) if kind >= 7

      if kind == 6
        [nil, true,
         false].sample
      else
        send(%i[integer integer float string string symbol][kind])
      end
    end
  end
end
