# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Drives workloads/allocs.rb, and sums what was recorded of it by the names of its lines.

require_relative "targets"

# Mixed into every test.
module Allocs
  SOURCE = "#{Paths::WORKLOADS}/allocs.rb".freeze
  SITES = File.readlines(SOURCE).each_with_index.to_h { |s, i| [i + 1, s[/\S # (\w+)$/, 1]] }.freeze

  # Prints "WEIGHT LINE CLASS". Parsing JSON in Ruby would take too long under emulation.
  SUMS = <<~'AWK'
    function after(key, end,  from) {
      from = substr(rest, index(rest, key) + length(key))
      return substr(from, 1, index(from, end) - 1)
    }
    /"event":"lost"/ { print "0 0 lost" }
    /^\{"event":"alloc"/ && (at = index($0, source)) {
      rest = substr($0, at); line = after("\"line\":", ",")
      rest = $0; sums[line " " after("\"class\":\"", "\"")] += after("\"weight\":", ",")
    }
    END { for (key in sums) print sums[key], key }
  AWK

  ALL = ENV["RPROF_MATRIX"] == "all"

  # Declares a test for which `make check` has no time.
  def self.extra_test(...) = ALL && KTAP.test(...)

  # By name, each behind a call, since a missing one skips its test.
  def self.rubies(all: ALL)
    stripped = all ? Ruby.series : %w[3.1 3.4 4.0]
    rubies = stripped.to_h { |version| ["stripped #{version}", -> { Ruby.stripped(version) }] }
    return rubies unless all

    rubies.merge("conda-forge's 3.1" => -> { Ruby.conda("3.1") },
                 "static 3.1" => -> { Ruby.static("stripped") },
                 "3.1 on musl" => -> { Ruby.musl("3.1", "shared") })
  end

  # Has the workload do something, and returns how many objects its VM counted.
  def ask(child, request)
    child.puts request
    Integer(child.gets)
  end

  # Records a new workload while it serves the requests. Returns it, and the summary.
  def record_allocs(ruby, options, *requests)
    child = start_workload("allocs", ruby)
    start_session(*options.split, "-p", child.pid)
    requests.each { |request| ask(child, request) }
    yield child if block_given?
    stopped = rprofctl!("stop")
    [child, stopped.out + stopped.err]
  end

  # The weights by [site, class].
  def sites(*options)
    rprofctl!("dump", *options, "-o", "all.jsonl")
    rows = execute!("awk", "-v", "source=#{SOURCE}", SUMS, "all.jsonl").out.lines(chomp: true)
    assert !rows.include?("0 0 lost"), "records were lost"
    rows.map { _1.split(" ", 3) }
        .to_h { |sum, line, name| [[SITES[line.to_i], name], sum.to_i] }
  end

  # The weights by the innermost frame and the class.
  def innermost_frames
    rprofctl!("dump", "-f", "folded").out.each_line.with_object(Hash.new(0)) do |line, sums|
      stack, _, weight = line.rpartition(" ")
      sums[stack.split(";").last(2)] += weight.to_i
    end
  end

  # The survivors among the workload's own two classes.
  def survivors = sites("--live").select { |(_, name), _| %w[Kept Junk].include?(name) }

  # What the summary says: the objects that the records stand for, and those that the VM counted.
  def coverage(summary)
    assert_match(/saw (\d+) of the (\d+) objects/, summary.delete(",")).captures.map(&:to_i)
  end

  def assert_near(expected, actual, tolerance, what)
    assert (actual - expected).abs <= tolerance,
           "#{what}: #{actual} is not within #{tolerance} of #{expected}"
  end
end

KTAP::Context.include(Allocs)
