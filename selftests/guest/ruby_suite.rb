#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Ruby's own tests of threads, fibers, exceptions and the GC end the same with every event on as
# without. `make check-ruby` runs this in the counting guest, whose clock no load on the host moves.

require_relative "../lib/fixtures"

FILES = %w[ruby/test_threadgroup.rb ruby/test_thread_cv.rb ruby/test_thread_queue.rb
           ruby/test_exception.rb ruby/test_backtrace.rb ruby/test_fiber.rb fiber/
           ruby/test_gc_compact.rb].freeze
# These compute for longer than the counting guest can bear, so they run only when they are named.
HEAVY = %w[ruby/test_thread.rb ruby/test_gc.rb].freeze
# This one writes at each of 100,000 levels of a recursion, and each write is two events. The
# throttle leaves it half of its CPU, but emulated traps and the collector take most of that. It
# runs apart with a longer timeout, because others in its file wait for theirs to pass.
SLOW = "test_vm_machine_stack_size"
OPTIONS = %w[--verbose --show-skip --seed=1].freeze

# The suite's own framework fires each of them.
EVENTS = %W[cpu wall gc raise alloc free method:Time.now uprobe:rb_ensure
            #{Processor.kprobe('write')}].freeze
RECORD = [Paths::RPROFCTL, "record", "--native", *EVENTS.flat_map { ["-e", _1] }, "--"].freeze

# Maps each test that ran to Passed, Failure, Error or Skipped.
def outcomes(log)
  count = Integer(assert_match(/^(\d+) tests, \d+ assertions/, log, "the run did not end")[1])
  all = log.scan(%r{^\[ *\d+/\d+\] (\S+#.+?) = }).to_h { |(name)| [name, "Passed"] }
  assert count.positive? && count == all.size, "#{all.size} of #{count} tests are named"
  all.merge(log.scan(/^ *\d+\) (\w+):\n(\S+#.+?)(?: \[.*\])?:$/).to_h(&:reverse))
end

def run_file(file, only, *wrapper)
  tests = Fixtures.path("suite/test")
  choice = only ? %W[--name=#{only} --timeout-scale=100] : %W[--name=!/#{SLOW}/ --timeout-scale=10]
  command = Ruby.debian.command("#{tests}/runner.rb", *OPTIONS, *choice, "#{tests}/#{file}")
  execute(*wrapper, *command)
end

[*FILES, *([*HEAVY, [HEAVY.first, SLOW]] if ARGV.any?)].each do |file, only|
  KTAP.test [file, *only].join(" "), timeout: 3600 do
    need_module
    plain = outcomes(run_file(file, only).out.scrub)
    note "without events: #{plain.values.tally}"
    profiled = run_file(file, only, *RECORD)
    note profiled.err.scrub[/^rprofctl: wrote .*/]
    log = profiled.out.scrub
    differences = outcomes(log).to_a - plain.to_a
    assert differences.empty?, "with events: #{differences}\n#{log[/^ *1\) .*/m]&.squeeze('.')}"
    assert_equal plain.size, outcomes(log).size, "tests that ran"

    silent = EVENTS.reject { profiled.err.scrub.match?(/^#{Regexp.escape(_1)}: [1-9][\d,]* /) }
    assert_equal [], silent, "events without a record"
  end
end
