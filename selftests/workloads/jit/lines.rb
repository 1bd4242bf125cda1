# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# lines.rb LOG < ADDRESSES: for each address, the file and line whose code YJIT has put there, by
# the log of --yjit-dump-disasm; "-" if that has none. Run it with the Ruby that wrote the log.

# The instructions of a file's iseqs, by label: for each, the name and line at each index.
COMPILED = Hash.new do |files, path|
  queue = File.file?(path) ? [RubyVM::InstructionSequence.compile_file(path)] : []
  queue.each { |iseq| iseq.each_child { queue << _1 } }
  files[path] = queue.group_by(&:label).transform_values do |iseqs|
    iseqs.map do |iseq|
      line = nil
      iseq.disasm.split(/^== disasm/)[1].scan(/^(\d{4}) (\w+).*?(?:\( *(\d+)\)(?:\[\w+\])?)?$/)
          .to_h { |index, name, new| [index.to_i, [name, line = new&.to_i || line]] }
    end
  end
end

Block = Struct.new(:label, :path, :line, :insns) do
  def line_at(index)
    @table ||= COMPILED[path].fetch(label, []).find do |table|
      table.dig(insns.keys.first, 1) == line && insns.all? { |at, name| table.dig(at, 0) == name }
    end
    @table&.dig(index || insns.keys.first, 1)
  end
end

Entry = Struct.new(:path, :line) do
  def line_at(_index) = line
end

owners = {}
block = index = goes_on = nil
File.foreach(ARGV.fetch(0), mode: "rb") do |text|
  case text
  when /# Block: (.*)@(.*):(\d+)/
    block = Block.new(Regexp.last_match(1), Regexp.last_match(2), Regexp.last_match(3).to_i, {})
    index = goes_on = nil
  when /# Insn: (\d+) (\w+)/
    block&.insns&.store(index = Regexp.last_match(1).to_i, Regexp.last_match(2))
    goes_on = nil
  when /# YJIT entry point: .*@(.*):(\d+)/
    block = Entry.new(Regexp.last_match(1), Regexp.last_match(2).to_i)
    goes_on = nil
  when /^ *0x(\h+): (.*)/
    bytes = Regexp.last_match(1).hex.then { _1...(_1 + Regexp.last_match(2).split.size) }
    # Exits and stubs lie elsewhere, and a branch that is written anew stays its block's.
    block = nil if goes_on && goes_on != bytes.begin
    bytes.each { owners[_1] = [block, index] if block || !owners.key?(_1) }
    goes_on = bytes.end
  end
end

$stdin.each_line do |text|
  block, index = owners[text.hex]
  line = block&.line_at(index)
  puts line ? "#{block.path} #{line}" : "-"
end
