# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs each program named on stdin with this interpreter, and answers with how it ended. A line has
# the file for the truth, the program, and the personality(2) to run it with.
require "rbconfig"
require_relative "processor"

$stdout.sync = true
puts "ready"
$stdin.each_line do |line|
  truth, program, personality = line.chomp.split("\t")
  syscall(Processor::CALLS[:personality], Integer(personality))
  system({ "TRUTH" => truth, "RUBYOPT" => "--disable-gems" }, RbConfig.ruby, program,
         in: File::NULL, out: :err)
  puts Process.last_status.success? ? "ok" : Process.last_status
end
