# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# One protobuf message: the values of each field, by its number.
class Message
  def initialize(bytes)
    @bytes = bytes
    @at = 0
    @fields = Hash.new { |fields, number| fields[number] = [] }
  end

  def self.parse(bytes) = new(bytes).fields

  def self.numbers(packed) = new(packed.join).numbers

  def fields
    while @at < @bytes.size
      number, type = varint.divmod(8)
      value = varint
      @fields[number] << (type == 2 ? @bytes[@at...(@at += value)] : value)
    end
    @fields
  end

  def numbers = [].tap { |all| all << varint while @at < @bytes.size }

  def varint
    byte = @bytes.getbyte((@at += 1) - 1)
    byte < 128 ? byte : byte - 128 + (varint << 7)
  end
end
