#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Every case is exact on each cell of the matrix: Ruby, build, host or container, and kernel.
#
# Alone, this runs the cells that `make check` covers on this kernel; tools/matrix runs all.
#
# The builds are conda-forge's, with symbols and fully stripped, but the stripped 3.1 is Debian
# 12's. A container has its own pid and mount namespaces, on overlayfs. The static 3.1 is built from
# Debian's source, and is read through its DWARF alone. Debian 13's 3.3 is stripped, and brings its
# own glibc. Those on musl are stripped, and their container has no other C library.
# also: newest-16k-arm64
# cost: 100

require_relative "../lib/matrix"
require_relative "../lib/targets"

PLACES = %w[host container].freeze
ROWS = (Ruby.series.map { [_1].product(%w[symbols stripped], PLACES) } +
        %w[3.1 3.3].map { [_1].product(%w[musl-shared musl-static], PLACES) } +
        [[%w[3.1 static host], %w[3.3 debian13 container]]])
       .map { |row| row.map { _1.join("/") } }.freeze

# stacks_test.rb has Debian's 3.1 and conda-forge's 3.4.
COVERING = {
  "5.10" => %w[3.2/symbols/host],
  "6.1" => %w[2.7/stripped/container 3.1/static/host],
  "6.12" => %w[3.3/debian13/container 3.1/musl-shared/container],
  "newest" => %w[4.0/symbols/host],
  "foreign" => %w[3.1/stripped]
}.freeze

CASES = Dir["#{Paths::WORKLOADS}/cases/*.rb"].map { File.basename(_1, ".rb") } - ["probe"]
# The first Ruby that has what a case needs.
SINCE = { "gc_compact" => "2.7", "ractor" => "3.0", "mn_threads" => "3.3", "yjit" => "3.3" }.freeze

# These cases are about processes and their files, and always get random addresses. The others get
# fixed ones unless the whole matrix is run, for the reason that the head of ../run gives.
RANDOM = %w[binary_replaced daemonize exec_wrapper fork_worker proctitle yjit].freeze

# The rate and the spin give each stack ten samples, or five where one sample is 5,000 frames.
SESSIONS = [{ cases: CASES - ["deep_stack"], rate: 500, spin: 0.02 },
            { cases: ["deep_stack"], rate: 20, spin: 0.25 }].freeze

# Mixed into every test.
module Cells
  # The probe's ids cannot be compared across a pid namespace, nor its tid under M:N scheduling.
  def comparable_ids(ruby, name)
    return [] if ruby.is_a?(Contained)

    name == "mn_threads" ? %w[pid] : %w[pid tid]
  end

  def page_kib = File.read("/proc/self/smaps")[/^KernelPageSize: +(\d+)/, 1].to_i

  # Debian builds its 3.3 without YJIT, and so is that on musl built. Before 3.2, Ruby compacts no
  # heap whose pages are smaller than the kernel's.
  def can_run?(ruby, name)
    return false if name == "gc_compact" && ruby.before?("3.2") && page_kib > 16

    !ruby.before?(SINCE.fetch(name, "0")) && !(name == "yjit" && ruby.name.match?(/Debian|musl/))
  end

  # Runs a case, and returns the span of time that it took.
  def run_case(launcher, name)
    personality = Matrix::ALL || RANDOM.include?(name) ? 0 : Rprofctl::ADDR_NO_RANDOMIZE
    from = clock
    launcher.puts "#{File.expand_path(name)}.truth\t#{workload("cases/#{name}")}\t#{personality}"
    ending = launcher.gets
    raise KTAP::Failure, "#{name} failed: #{ending}\n#{launcher.finish.err}" if ending != "ok"

    from..clock
  end

  # One session for many cases, since each costs seconds under emulation. Returns the faults.
  def record_cases(ruby, env, cases:, rate:, spin:)
    launcher = launch_workload(ruby, "launcher", env: { "SPIN" => spin.to_s })
    spans = {}
    samples = profile("-p", ruby.pid_of(launcher), rate:, env:, only: "Probe.here") do
      cases.each { |name| spans[name] = run_case(launcher, name) if can_run?(ruby, name) }
    end
    spans.filter_map do |name, span|
      own = samples.select { |sample| span.cover?(sample["time_ns"]) }
      Truth.load("#{name}.truth", "cases/#{name}", ruby)
           .verify(own, ids: comparable_ids(ruby, name)) { |entry| !entry["idle"] }
      nil
    rescue KTAP::Failure => e
      "#{name}: #{e.message}"
    end
  end
end

KTAP::Context.include(Cells)

Matrix.cells(COVERING, ROWS).each do |cell|
  KTAP.test("every case is exact on #{cell}", timeout: 600) do
    need_module
    ruby = Ruby.of(cell)
    env = { "RPROF_CACHE_DIR" => File.expand_path("cache") }
    # The static interpreter is there for its DWARF.
    env["RPROF_OMIT_LAYOUTS"] = "all" if cell.include?("/static")

    faults = SESSIONS.flat_map { |session| record_cases(ruby, env, **session) }
    assert faults.empty?, faults.join("\n")
    assert_idle_threads_in_snapshot(ruby, env:)
  end
end
