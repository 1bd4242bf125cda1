# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Names and paths holding characters that mean something in folded, JSON, SVG or HTML output.
# Right: one frame each, the text recoverable, and every output format still well formed.
require_relative "probe"

class Odd
  def <=>(_other); Probe.here; end
  def []=(_key, _value); Probe.here; end
  def `(_command); Probe.here; end
end

# `def` cannot spell these names, so a stand-in of equal length is swapped in the compiled code.
def define_odd(name)
  stand_in = "z" * name.bytesize
  source = "def #{stand_in}; Probe.here; end"
  code = RubyVM::InstructionSequence.compile(source, "dir #{name}/file.rb")
  RubyVM::InstructionSequence.load_from_binary(code.to_binary.gsub(stand_in) { name }).eval
end

Odd.new <=> 1
Odd.new[1] = 2
Odd.new.send(:`, "")
["semi;colon", "two words 42", %q(double" single' back\\slash),
 "<script>1 & 2</script>", "new\nline\ttab"].each do |name|
  define_odd(name)
  send(name)
end
