# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Writes captures as Documentation/capture-format.rst says, sharing no code with the product.
class Capture
  KINDS = %w[ruby cfunc native kernel gc unknown].freeze
  PARTS = %i[other vm interpreter].freeze
  TYPES = %i[event thread function frame stack process sample lost end
             full_sample notice sync container start recording interval
             label context statement filter].each.with_index(1).to_h
  TIMED = %w[cpu wall gc].freeze
  PERIOD = 10_000_000
  THREAD = [412, 415, "main"].freeze

  Frame = Struct.new(:label, :path, :line, :kind, :part)

  # A value that Ruby has no literal for: its kind's number, and its text or number.
  Value = Struct.new(:kind, :content, :cut)

  def self.unreadable(why = nil) = Value.new(0, why)

  def self.word(text) = Value.new(8, text)

  def self.object(class_name) = Value.new(9, class_name)

  def self.address(number) = Value.new(10, number)

  def self.frame(name, path = "app.rb", line = 1, kind: "ruby") = Frame.new(name, path, line, kind)

  def self.cfunc(label) = frame(label, nil, 0, kind: "cfunc")

  def self.native(label, path, line = 0, part: nil) = Frame.new(label, path, line, "native", part)

  attr_reader :bytes

  # `extra` is added to the fields of every record, as a later release might.
  def initialize(version: 1, extra: [])
    @bytes = ["\x89RPROF\r\n", version, 0].pack("a8VV")
    @extra = extra
    @ids = Hash.new { |ids, type| ids[type] = {} }
    @time = 0
    @last = Hash.new(0)
    @events = {}
  end

  def record(type, *fields)
    body = (fields + @extra).map { |field| encode(field) }.join
    @bytes << TYPES.fetch(type, type) << encode(body.bytesize) << body
    self
  end

  # The first use of a name defines the event.
  def event(name, fields = [], type: name.b[/[^:]*/], timed: TIMED.include?(type), period: PERIOD)
    counted = type == "malloc" ? [2, 1] : [0, 1]
    unit = timed ? [1, period] : counted
    @events[name] ||= define(:event, name, *unit, type, fields.size, *fields.map(&:to_s))
  end

  # Frames run outermost first. A string stands for a Ruby method of app.rb.
  def sample(frames, count: 1, event: "cpu", time: @time + 1, thread: THREAD)
    fields = [define(:thread, *thread), stack(frames)]
    count.times { record(:sample, event(event), step(:sample, time), *fields) }
    self
  end

  # A sample with a weight and fields of its own. `options` may hold time and thread.
  def full(name, frames, weight = 1, fields = {}, **options)
    time = options.fetch(:time, @time + 1)
    record(:full_sample, event(name, fields.keys), step(:full_sample, time),
           define(:thread, *options.fetch(:thread, THREAD)), stack(frames), weight, fields.size,
           *fields.values.flat_map { |each| value(each) })
  end

  # For the thread's following samples. `texts` may hold id, trace_id, span_id and sql.
  def context(request = 0, name = nil, thread: THREAD, **texts)
    record(:context, define(:thread, *thread), request, label(name),
           *texts.values_at(:id, :trace_id, :span_id), label(texts[:sql]))
  end

  # Changes only the statement of the thread's context.
  def statement(sql, thread: THREAD) = record(:statement, define(:thread, *thread), label(sql))

  def notice(text, event: nil, time: @time)
    record(:notice, event ? event(event) + 1 : 0, time, text)
  end

  def lost(count, reason = "ring_full", event: "cpu", time: @time)
    record(:lost, event(event), time, count, reason)
  end

  def save(path = "test.data", time: @time)
    File.binwrite(path, record(:end, time).bytes)
    path
  end

  private

  # Each type of sample counts from the last of its own.
  def step(type, time) = zigzag(time - @last[type]).tap { @time = @last[type] = time }

  def label(text) = text ? define(:label, text) + 1 : 0

  def stack(frames)
    ids = frames.map { |each| frame(each.is_a?(String) ? Capture.frame(each) : each) }
    define(:stack, 0, ids.size, *ids)
  end

  def value(value)
    kind, content, cut =
      case value
      when Value then value.to_a
      when Integer then [4, zigzag(value)]
      when Float then [5, [value].pack("G").unpack1("Q>")]
      when String, Symbol then [value.is_a?(String) ? 6 : 7, value.to_s]
      else [[nil, true, false].index(value) + 1, 0]
      end
    [(kind * 4) + (cut ? 2 : 0) + (content.is_a?(Integer) ? 0 : 1), content]
  end

  def frame(frame)
    kind = KINDS.index(frame.kind) || frame.kind
    function = define(:function, kind, frame.label, frame.path, *PARTS.index(frame.part))
    define(:frame, function, zigzag(frame.line))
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
