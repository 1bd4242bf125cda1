# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Methods, blocks and `here` itself run as YJIT machine code (Ruby 3.3+), before and after compiled
# code is invalidated. Right: the same frames and lines as the interpreter would give.
# To avoid the exec, start it with the two options below.
require_relative "probe"
require "rbconfig"
exit 4 unless defined?(RubyVM::YJIT) && RubyVM::YJIT.respond_to?(:enable)
exec(RbConfig.ruby, "--yjit", "--yjit-call-threshold=1", __FILE__) unless RubyVM::YJIT.enabled?

class Hot
  def step(n)
    n + 1
  end

  def inner(probe)
    step(1)
    Probe.here if probe
  end

  def outer(probe)
    [1].each { 1.times { inner(probe) } }
  end
end

hot = Hot.new
1000.times { hot.outer(false) }
hot.outer(true)
Hot.class_eval { def step(n); n + 2; end }
1000.times { hot.outer(false) }
hot.outer(true)
