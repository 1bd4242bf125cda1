#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The events that search a Ruby's machine code are exact, whichever compiler and flags made it.
# cost: 15
# kernels: 6.12
# guest: -a

require_relative "../lib/allocs"

# See tools/fixtures/compile.
BUILDS = %w[plain frames hardened znver3 lto clang clang-avx2].freeze
# One of each, from the lines of workloads/allocs.rb.
KINDS = { "string" => "String", "array" => "Array", "hash" => "Hash", "proc" => "Proc",
          "time" => "Time", "mutex" => "Thread::Mutex" }.to_a.freeze

def assert_every_object(ruby)
  requests = ["literals 20", "kinds 20", "leak 1000", "compact", "drop 30", "compact", "collect"]
  _, summary = record_allocs(ruby, "-e alloc -c 1 -e free", *requests)

  assert_equal KINDS.to_h { [_1, 20] }, sites.slice(*KINDS)
  # Some Rubies count a move as an allocation, so rprof skips a step of one at each compaction.
  assert_near(*coverage(summary), 1 + requests.count("compact"), "the VM's count")
  assert !rprofctl!("dump", "-e", "move", "-f", "jsonl").out.empty?, "nothing moved"
  # The GC takes any word on the machine's stack for a reference.
  assert_near 100 - 30, survivors.values.sum, 3, "the survivors"
end

def assert_other_events(ruby)
  options = "-e alloc -c 64 -e raise -e method:Allocs.churn --as churn"
  record_allocs(ruby, options, "churn 5000", "fail_often 7", "churn 5000")

  assert_near 10_000, sites.fetch(%w[churn Junk]), 500, "the weights"
  assert_equal [7, 2], %w[raise churn].map { records("-e", _1).size }, "raises and calls"
end

static = -> { Ruby.new("znver3", "3.1", Fixtures.path("static/znver3")) }
rubies = { "static 3.1, znver3" => static }
Ruby.versions([], %w[3.1 3.3]).product(BUILDS) do |version, build|
  rubies["#{version}, #{build}"] = -> { Ruby.compiled(version, build) }
end

rubies.each do |name, ruby|
  KTAP.test("every birth, death and move is seen on #{name}") { assert_every_object ruby.call }
  KTAP.test("samples, raises and calls are seen on #{name}") { assert_other_events ruby.call }
end
