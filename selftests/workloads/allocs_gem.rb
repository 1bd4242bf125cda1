# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# For each line of stdin, has the rdoc gem turn that many documents into HTML, and answers with the
# objects that the VM counted meanwhile.

require "rubygems"
require "rdoc"

TEXT = <<~MARKUP * 10
  = A heading
  Some *bold* and _slanted_ words, a +literal+ and a link: https://example.org/

  * one item
  * another, with <tt>code</tt>
MARKUP
OPTIONS = RDoc::Options.new

def convert
  RDoc::Markup::ToHtml.new(OPTIONS).convert(TEXT)
end

convert
$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  before = GC.stat(:total_allocated_objects)
  line.to_i.times { convert }
  puts GC.stat(:total_allocated_objects) - before
end
