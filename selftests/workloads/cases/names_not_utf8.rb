# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Method names in Latin-1 and Shift_JIS, and paths with stray or cut-off UTF-8 bytes.
# Right: no sample is lost, valid bytes are kept, and each bad byte is shown as \xNN.
require_relative "probe"

def define_and_call(name, encoding, path)
  name = name.b.force_encoding(encoding)
  source = "def #{name.b}; Probe.here; end".b
  Object.class_eval(source.force_encoding(encoding), path.b, 1)
  send(name)
end

define_and_call("caf\xE9", "ISO-8859-1", "latin1.rb")
define_and_call("\x8F\x88\x97\x9D", "Shift_JIS", "shift_jis.rb")
define_and_call("stray_bytes", "UTF-8", "dir\xFF\xFE/caf\xE9.rb")
define_and_call("cut_sequence", "UTF-8", "é\xE6\x97.rb")
