# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a workload put expressions to unit/evaluator.c, and note what it expects of each.
#
#   Process.kill(*ask("a + 1" => a + 1))
#
# stops the process in the frame that the expressions are to see.

QUESTIONS = File.open("questions", "wb").tap { |file| file.sync = true }
EXPECTED = File.open("expected", "wb").tap { |file| file.sync = true }
MAX_TEXT = 4096
INT64 = (-2**63...(2**63)).freeze

# An answer that is no Ruby value, or several of which any will do.
Spelled = Struct.new(:text)

def unreadable(why = "")
  Spelled.new("unreadable #{why}")
end

def either(*answers)
  Spelled.new(answers.map { |answer| spell(answer) }.join("|"))
end

def address_of(object)
  Kernel.instance_method(:to_s).bind(object).call[/.*:0x(\h+)/, 1].hex
end

def name_of(mod)
  mod.name || format("#<Class:0x%016x>", address_of(mod))
end

def spell_text(kind, text)
  return "#{kind} #{text.unpack1('H*')}" if text.bytesize <= MAX_TEXT

  whole = text.b[0, MAX_TEXT].sub(
    /([\xC0-\xFF]|[\xE0-\xFF][\x80-\xBF]|[\xF0-\xFF][\x80-\xBF]{2})\z/n, ""
  )
  "#{kind} cut #{whole.unpack1('H*')}"
end

def spell(value)
  case value
  when Spelled then value.text
  when nil, true, false then "#{value.inspect} "
  when Integer then "#{INT64.cover?(value) ? 'integer' : 'name'} #{value}"
  when Float then "float #{[value].pack('D').unpack1('q')}"
  when String then spell_text("string", value)
  when Symbol then spell_text("symbol", value.to_s)
  when Module then "name #{name_of(value)}"
  else "object #{name_of(value.class)}"
  end
end

# `subject` is what the event's fields and $arg0 refer to: an object, or an address.
def ask(pairs, subject = 0)
  address = subject.is_a?(Integer) ? subject : address_of(subject)
  QUESTIONS.write(pairs.map { |text, _| "#{address}\t#{text}\n" }.join)
  EXPECTED.write(pairs.map { |text, answer| "#{text}\t#{spell(answer)}\n" }.join)
  [:STOP, Process.pid]
end
