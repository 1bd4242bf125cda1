# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The objects by which the API of OpenTelemetry keeps the current span. Debian lacks that gem.

# Only names and variables are as in the gem.
module OpenTelemetry
  VERSION = "1.5.0"
  Fiber.attr_accessor :opentelemetry_context

  def self.object(**variables)
    Object.new.tap { |made| variables.each { made.instance_variable_set("@#{_1}", _2) } }
  end

  # Up to version 1.4, the stack is in Thread#[].
  def self.enter(home, trace_id, span_id)
    entries = { object(name: "baggage") => {},
                object(name: "current-span") => object(context: object(trace_id:, span_id:)) }
    stack = [object(entries: {}), object(entries:)]
    return Fiber.current.opentelemetry_context = stack if home == :fiber

    Thread.current[:__opentelemetry_context__] = stack
  end
end
