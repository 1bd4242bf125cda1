# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Classes, methods and paths with 2-, 3- and 4-byte UTF-8, a combining accent, and a 900-byte name.
# Right: the same bytes as Ruby reports; a length limit never splits a character.
require_relative "probe"

module Café
  class Größe
    def größer?; Probe.here; end
    def 計算; [1].each { Probe.here }; end
    def 🚀; Probe.here; end
  end
end

size = Café::Größe.new
size.größer?
size.計算
size.🚀

eval("def cafe\u0301; Probe.here; end; cafe\u0301", binding, "données/例/🚀.rb", 1)
long = "長" * 300
eval("def #{long}; Probe.here; end; #{long}", binding, "#{long}.rb", 1)
