# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# One thread compresses, which zlib does without the GVL, while the main thread holds the GVL:
# it spins in Ruby or, with the argument "gc", collects garbage.
require "zlib"

def compress(text)
  loop { Zlib::Deflate.deflate(text, Zlib::BEST_COMPRESSION) }
end

def spin
  loop { nil }
end

def collect
  loop { GC.start }
end

# Few letters in no order make zlib search long for each match.
text = Random.new(1).bytes(1 << 18).tr("\x00-\xff".b, "abcd" * 64)
Thread.new { compress(text) }
$stdout.sync = true
puts "ready"
ARGV == ["gc"] ? collect : spin
