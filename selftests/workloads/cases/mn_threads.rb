# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# M:N scheduling (Ruby 3.3+): several Ruby threads share one native thread. Right: each sample has
# the frames of the Ruby thread running then. A tid is only where that thread ran when it was
# written. To avoid the exec, start it with RUBY_MN_THREADS=1.
require_relative "probe"
require "rbconfig"
exit 4 if (RUBY_VERSION.split(".").map(&:to_i) <=> [3, 3]).negative?
exec({ "RUBY_MN_THREADS" => "1" }, RbConfig.ruby, __FILE__) unless ENV["RUBY_MN_THREADS"] == "1"
exit 4 unless RUBY_DESCRIPTION.include?("+MN")

def first_task
  Probe.here
end

def second_task
  Probe.here
end

def third_task
  Probe.here
end

# Threads take turns, so that none spends its whole spin waiting for another.
turn = Mutex.new
[
  Thread.new { turn.synchronize { first_task } },
  Thread.new { turn.synchronize { second_task } },
  Thread.new { turn.synchronize { third_task } }
].each(&:join)
