# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Blocks nested 100 deep in a method whose local env holds an svar in place of its method entry,
# first with the envs on the stack and then on the heap. Right: every block frame has its owner.
require_relative "cases/probe"

HOPS = 100

# The match sets $~, which is what makes the svar; `binding` moves the whole chain to the heap.
class Chain
  def pass
    yield
  end

  class_eval <<~RUBY, "chain.rb", 1
    def descend
      "svar" =~ /var/
      #{"pass do\n" * HOPS}
        Probe.here
        binding
        Probe.here
        abort "the svar is gone" unless $~[0] == "var"
      #{"end\n" * HOPS}
    end
  RUBY
end

Chain.new.descend
