# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Once stdin ends, threads take turns to work under several names, or none.
# Right: each sample has the name that its thread had then, though no task's comm can hold it.
require_relative "cases/probe"

def unnamed
  Probe.here
end

def first_name
  Probe.here
end

def second_name
  Probe.here
end

$stdout.sync = true
puts "ready"
$stdin.read
Thread.new do
  Thread.current.name = "a worker whose name is long, 第一"
  first_name
  Thread.current.name = "a worker whose name is long, 第二"
  second_name
end.join
File.write("/proc/self/comm", "just-a-comm")
unnamed
