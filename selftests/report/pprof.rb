# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test read a profile with Debian's pprof.

require_relative "../lib/paths"
require_relative "../lib/processes"

# Mixed into every test.
module Pprof
  # What pprof prints of a file, of which it must have nothing to remark.
  def pprof(*args, path: "test.pb.gz")
    execute! "#{Paths::ROOT}/selftests/tools/setup", "pprof"
    result = execute!("#{Paths::CACHE}/pprof", *args, path, env: { "HOME" => Dir.pwd })
    assert_equal [], result.err.lines.grep_v(/as range, not regexp/), "pprof's stderr"
    result.out
  end

  # The total of each stack, whose names run outermost first, in nanoseconds or as a count.
  def pprof_stacks(*args, **options)
    traces = pprof("-traces", "-unit=ns", *args, **options).split(/^-+\+-+\n/).drop(1)
    traces.grep_v(/^ +0   /).each_with_object(Hash.new(0)) do |trace, totals|
      first, *rest = trace.lines(chomp: true).drop_while { |line| !line.match?(/\A *\d+\w*   /) }
      value, name = first.match(/\A *(\d+)\w*   (.*)/).captures
      totals[[name, *rest.map { |line| line[13..] }].reverse] += Integer(value)
    end
  end
end

KTAP::Context.include(Pprof)
