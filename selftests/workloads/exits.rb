# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A fork that exits in its block tears its VM down under frames that it never pops. Whose stack
# holds them, and so who frees it and when, depends on where it was forked.
def finalizer
  proc { ("x" * 2000).clear }
end

def fork_and_exit
  Process.wait(fork { ObjectSpace.define_finalizer(ARGV, finalizer) })
end

fork_and_exit
Thread.new { fork_and_exit }.join
Fiber.new { fork_and_exit }.resume
