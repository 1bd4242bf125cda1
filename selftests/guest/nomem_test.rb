#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Makes each allocation in the module fail. The debug kernel finds what that leaks or breaks. On
# another, unless RPROF_MATRIX is all, RPROF_SEED picks a few of them.
#
# The calls that take memory are found in the module's relocations, and a kprobe fails each once.
# The request must be refused or the loss counted, except in the functions that SILENT lists.
# kernels: 6.12
# cost: 20
# make: faults-% impostors

require_relative "../lib/allocs"
require_relative "../lib/load"

FAIL = "/sys/module/faults/parameters/fail"
TOUR = "#{Paths::BUILD}/guest/impostor/tour".freeze
ENOMEM = -Errno::ENOMEM::Errno

# What each kernel function that takes memory returns without it; the first match counts.
RESULTS = {
  /^__asan|free|release|unregister|remove|destroy|notifier/ => nil,
  /alloc|memdup/ => 0,
  /xa_store/ => (ENOMEM << 2) | 2,
  /xa_insert|register|create|cpuhp_(setup_state|state_add_instance)/ => ENOMEM
}.freeze

# Where a failure loses nothing that could be counted, by function.
SILENT = {
  "ring_doorbell" => "the collector polls anyway",
  "rprof_ractors_stock" => "the next refill tries again",
  "rprof_slots_copy" => "the child goes on with its parent's set",
  "rprof_watchpoint_trim" => "the next pass tries again",
  "on_fork" => "the child starts afresh at its first probe"
}.freeze
# These store to an entry that is there, which takes no memory.
IN_PLACE = /\Arprof_slots_remove/
QUICK = 4

Site = Struct.new(:section, :offset, :function, :callee) do
  def result = RESULTS.find { |pattern, _| callee.match?(pattern) }&.last

  def address = File.read("/sys/module/rprof/sections/#{section}").hex + offset

  def to_s = "#{callee} in #{function} at #{offset.to_s(16)}"
end

# Each call from the module to the kernel, which is what a relocation to an undefined symbol is.
def kernel_calls
  imported = `nm -uj #{Paths::MODULE}`.split
  functions = `objdump -t #{Paths::MODULE}`.scan(/^(\h+) .* F (\S+)\s+(\h+) (\S+)$/)
  `readelf -rW #{Paths::MODULE}`.split("Relocation section '.rela").flat_map do |text|
    section = text[/\A[^']*/]
    text.scan(/^(\h+) .* R_X86_64_PLT32 +\h+ (\S+) - 4$/).filter_map do |at, callee|
      next unless RESULTS.keys.any? { callee.match?(_1) } && imported.include?(callee)

      inside = functions.find do |from, its, size|
        its == section && (at.hex - from.hex).between?(0, size.hex)
      end
      Site.new(section, at.hex - 1, inside.last[/\w+/], callee)
    end
  end
end

LOADING, SITES = kernel_calls.select { _1.result && !_1.function.match?(IN_PLACE) }
                             .partition { _1.section == ".init.text" }
WHOLE = KTAP::DEBUG_KERNEL || ENV["RPROF_MATRIX"] == "all"

def need_faults
  need_module
  execute! "insmod", "#{File.dirname(Paths::MODULE)}/faults/faults.ko" unless File.exist?(FAIL)
end

# Has each site fail once in the block. Returns how many did, and the block's value.
def failing(sites, spared: 0)
  need_faults
  sites.each { |site| File.write(FAIL, "#{site.address.to_s(16)} #{spared} #{site.result}") }
  value = yield
  [Integer(File.read(FAIL)), value]
ensure
  File.write(FAIL, "none") if File.exist?(FAIL)
end

def tour_with(sites, spared: 0) = failing(sites, spared:) { execute!(TOUR).out }

KTAP.test "with memory, nothing is refused or lost" do
  note "#{SITES.size} calls take memory, and #{LOADING.size} more while the module loads"
  assert_equal [0, ""], tour_with([])
end

(WHOLE ? SITES : SITES.sample(QUICK, random: Random.new(Load::SEED))).each do |site|
  KTAP.test site.to_s do
    failed, said = tour_with([site])
    assert_equal 1, failed, "the tour did not get there"
    note said.empty? ? SILENT.fetch(site.function) { assert false, "nothing tells of it" } : said
  end
end

KTAP.test "a loop's later allocation fails" do
  (1..2).each { |spared| assert tour_with(SITES, spared:).first.positive? }
end

KTAP.test "a worker that cannot copy its parent's tracked objects sees them die" do
  options = '-e alloc --if class=="Kept" -c 1 -e free'
  _, summary = record_allocs(Ruby.debian, options, "leak 2000", "worker") do |child|
    copying = SITES.select { _1.function.match?(/slots|members/) }
    assert failing(copying) { ask child, "drop 50" }.first >= 2, "the copy did not fail"
    ask child, "leak 100"
    # The worker's copies count from here on.
    Process.kill :KILL, child.pid
    ask child, "drop 80"
  end

  assert_near 200 - 80 + 10, survivors.fetch(%w[kept Kept]), 3, "the survivors"
  assert !summary.include?("not seen"), summary
end

LOADING.each do |site|
  KTAP.test site.to_s do
    need_faults
    # Debian's kernels refuse a symbol that the table of versions lacks, but not a missing table.
    execute! "objcopy", "--redefine-sym", "#{site.callee}=faults_no_memory",
             "--rename-section", "__versions=.unchecked", Paths::MODULE, "x.ko"
    without_module { assert_match(/Cannot allocate memory/, execute("insmod", "x.ko").err) }
  end
end
