# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Calls C functions. For each line "LIBRARY FUNCTION NUMBER...", it loads the library if need be,
# calls the function with each number, and prints the results. With no numbers it only loads.

require "fiddle"

$stdout.sync = true
libraries = Hash.new { |all, path| all[path] = Fiddle::Handle.new(path) }
puts "ready"
$stdin.each_line do |line|
  path, name, *numbers = line.split
  function = Fiddle::Function.new(libraries[path][name], [Fiddle::TYPE_LONG], Fiddle::TYPE_LONG)
  puts numbers.map { |number| function.call(Integer(number)) }.join(" ")
end
