# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the tests that a file declares with KTAP.test, and reports them as a kselftest does.

require "etc"
require "timeout"
require "tmpdir"

# Each test runs in an empty directory of its own. Arguments select tests by part of their name.
module KTAP
  # Far above the slowest test on an emulated, loaded CPU: only a hang gets here.
  TIMEOUT = 180
  # The limits on hangs are this many times as long on the debug kernel.
  DEBUG_SLOWNESS = 10
  DEBUG_KERNEL = Etc.uname[:release].end_with?("-debug")
  SLOWNESS = DEBUG_KERNEL ? DEBUG_SLOWNESS : 1
  EXIT_SKIP = 4

  class Failure < StandardError; end
  class Skip < StandardError; end

  # What a test's block can call.
  class Context
    def assert(condition, message = "assertion failed")
      condition or raise Failure, message
    end

    def assert_equal(expected, actual, what = "values differ")
      return if expected == actual

      raise Failure, "#{what}\nexpected: #{expected.inspect}\n     got: #{actual.inspect}"
    end

    def assert_match(pattern, text, what = "no match")
      text&.match(pattern) or raise Failure, "#{what}: #{pattern.inspect} in #{text.inspect}"
    end

    def assert_includes(collection, item, what = "not found")
      assert collection.include?(item), "#{what}: #{item.inspect} in #{collection.inspect}"
    end

    def skip(reason) = raise(Skip, reason)

    def note(text) = KTAP.note(text)

    # Runs the block when the test ends, however it ends; the last one deferred runs first.
    def defer(&block) = (@deferred ||= []).push(block)

    def run(&)
      instance_exec(&)
    ensure
      unwind
    end

    private

    def unwind
      @deferred&.pop&.call
    ensure
      unwind if @deferred&.any?
    end
  end

  @tests = []

  class << self
    def test(name, timeout: TIMEOUT, &body)
      run_at_exit if @tests.empty?
      @tests << [name, timeout * SLOWNESS, body]
    end

    # Skips a test whose program or fixture is not there, or under RPROF_NO_SKIP fails it.
    def missing(why) = raise(ENV.fetch("RPROF_NO_SKIP", "").empty? ? Skip : Failure, why)

    def note(text)
      text.to_s.scrub.each_line { |line| puts "# #{line}" }
    end

    private

    def run_at_exit
      owner = Process.pid
      at_exit { exit(run_all) if Process.pid == owner && !$! }
    end

    def run_all
      tests = @tests.select { |name, *| ARGV.empty? || ARGV.any? { |part| name.include?(part) } }
      abort "no test is named like #{ARGV.join(' or ')}" if tests.empty?

      $stdout.sync = true
      puts "KTAP version 1", "1..#{tests.size}"
      results = tests.each.with_index(1).map do |(name, timeout, body), number|
        run_one("#{number} #{name.tr("#\n", '. ')}", timeout, body)
      end
      return 1 if results.include?(:fail)

      results.all?(:skip) ? EXIT_SKIP : 0
    end

    def run_one(title, timeout, body)
      Dir.mktmpdir("rprof-test") do |dir|
        Dir.chdir(dir) { Timeout.timeout(timeout) { Context.new.run(&body) } }
      end
      puts "ok #{title}"
      :pass
    rescue Skip => e
      puts "ok #{title} # SKIP #{e.message}"
      :skip
    rescue StandardError, SystemExit => e
      note e.is_a?(Failure) ? e.message : "#{e.class}: #{e.message}"
      note e.backtrace.grep(/_test\.rb:/).first(3).join("\n")
      puts "not ok #{title}"
      :fail
    end
  end
end
