# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Writes captures as Documentation/capture-format.rst says, sharing no code with the product.
class Capture
  KINDS = %w[ruby cfunc native kernel gc unknown].freeze
  TYPES = %i[event thread function frame stack process sample lost end].each.with_index(1).to_h
  PERIOD = 10_000_000

  Frame = Struct.new(:label, :path, :line, :kind)

  def self.frame(name, path = "app.rb", line = 1, kind: "ruby") = Frame.new(name, path, line, kind)

  def self.cfunc(label) = frame(label, nil, 0, kind: "cfunc")

  attr_reader :bytes

  # `extra` is added to the fields of every record, as a later release might.
  def initialize(version: 1, extra: [])
    @bytes = ["\x89RPROF\r\n", version, 0].pack("a8VV")
    @extra = extra
    @ids = Hash.new { |ids, type| ids[type] = {} }
    @time = 0
  end

  def record(type, *fields)
    body = (fields + @extra).map { |field| encode(field) }.join
    @bytes << TYPES.fetch(type, type) << encode(body.bytesize) << body
    self
  end

  def event(name) = define(:event, name, *(name == "cpu" ? [1, PERIOD] : [0, 1]))

  # Frames run outermost first. A string stands for a Ruby method of app.rb.
  def sample(frames, count: 1, event: "cpu", time: @time + 1, thread: [412, 415, "main"])
    ids = frames.map { |each| frame(each.is_a?(String) ? Capture.frame(each) : each) }
    fields = [define(:thread, *thread), define(:stack, 0, ids.size, *ids)]
    count.times do
      record(:sample, event(event), zigzag(time - @time), *fields)
      @time = time
    end
    self
  end

  def lost(count, reason = "ring_full", event: "cpu", time: @time)
    record(:lost, event(event), time, count, reason)
  end

  def save(path = "test.data")
    File.binwrite(path, record(:end, @time).bytes)
    path
  end

  private

  def frame(frame)
    kind = KINDS.index(frame.kind) || frame.kind
    define(:frame, define(:function, kind, frame.label, frame.path), zigzag(frame.line))
  end

  def define(type, *fields)
    @ids[type][fields] ||= @ids[type].size.tap { record(type, *fields) }
  end

  def zigzag(number) = number.negative? ? (-2 * number) - 1 : 2 * number

  def encode(field)
    return encode(field.bytesize + 1) + field.b if field.is_a?(String)

    *low, high = (field || 0).digits(128)
    [*low.map { |digit| digit + 128 }, high].pack("C*")
  end
end
