#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprofctl finds a layout for a Ruby that it has no table for, or refuses; it never guesses.
# kernels: 6.1
# cost: 90

require "fcntl"
require_relative "../lib/targets"

# A refusal says what would help.
ADVICE = /debug|DWARF/
F_SETLEASE = 1024

# Mixed into every test.
module Layouts
  def omitting(tables)
    { "RPROF_OMIT_LAYOUTS" => tables, "RPROF_CACHE_DIR" => File.expand_path("cache") }
  end

  def assert_layout(source, child, env)
    assert_match(/\A#{source}/, inspection(child.pid, env:)["layout"], "layout")
  end

  # No command prints a stack, or leaves a session behind.
  def assert_unsupported(child, env)
    assert_refused rprofctl("snapshot", "-p", child.pid, env:), 1, ADVICE
    assert_refused rprofctl("start", "-p", child.pid, env:), 1, ADVICE
    assert_equal [], sessions
  end

  # The environment that makes a Ruby claim another version, as a release that is not out yet would.
  def disguise(ruby, version)
    real, library = execute!(*ruby.command("-e", <<~'RUBY')).out.split("\n")
      puts RUBY_VERSION, File.read("/proc/self/maps")[%r{/.*/libruby.*}]
    RUBY
    image = File.binread(library).gsub(/(?<=\0|ruby )#{Regexp.escape(real)}(?=[\0 p])/n, version)
    File.binwrite(File.basename(library), image)
    { "LD_PRELOAD" => File.expand_path(File.basename(library)),
      "LD_LIBRARY_PATH" => File.dirname(library) }
  end

  # Whoever opens the file meanwhile waits.
  def with_lease(path)
    trap("IO", "IGNORE")
    File.open(path) do |file|
      file.fcntl(F_SETLEASE, Fcntl::F_WRLCK)
      yield
    end
  end

  # Makes the directory stand for /usr/lib/debug, for this test program and its children only.
  def install_debug_files(directory)
    execute!("mount", "--mkdir", "--bind", directory, "/usr/lib/debug")
    defer { execute!("umount", "/usr/lib/debug") }
  end
end

KTAP::Context.include(Layouts)

if Process.euid.zero? && !ENV["RPROF_OWN_MOUNTS"]
  exec({ "RPROF_OWN_MOUNTS" => "1" }, "unshare", "--mount", __FILE__, *ARGV)
end

Ruby.series.each do |version|
  KTAP.test("inspect names the Ruby, the layout and the events of a stripped #{version}") do
    need_module
    ruby = Ruby.stripped(version)
    child = launch(*ruby.command("-e", "$stdout.sync = true; puts RUBY_VERSION; sleep"))
    release = child.gets
    facts = inspection(child.pid)
    assert_match(/\A#{Regexp.escape(release)}\b/, facts["ruby"], "ruby")
    assert_match(/\Abuilt-in/, facts["layout"], "layout")
    %w[cpu wall gc raise method uprobe kprobe].each { assert_match(/\Aworks/, facts[_1], _1) }
  end
end

KTAP.test("a layout is derived from DWARF in the binary, and then comes from the cache") do
  need_module
  ruby = Ruby.static("dwarf")
  child = waiter(ruby)
  assert_layout "DWARF", child, omitting("all")
  assert_layout "cached DWARF", child, omitting("all")
  assert_attaches ruby, child, env: omitting("all")
end

KTAP.test("a damaged cache is derived again") do
  need_module
  child = waiter(Ruby.static("dwarf"))
  assert_layout "DWARF", child, omitting("all")
  entries = Dir["cache/*"]
  assert entries.any?, "nothing was cached"
  entries.each { |entry| File.truncate(entry, File.size(entry) / 2) }
  assert_layout "DWARF", child, omitting("all")
  assert_layout "cached DWARF", child, omitting("all")
end

KTAP.test("a layout is derived from a debug file found by build id") do
  need_module
  ruby = Ruby.static("stripped")
  child = waiter(ruby)
  assert_unsupported child, omitting("all")

  install_debug_files Fixtures.path("static/debug")
  assert_layout "DWARF", child, omitting("all")
  assert_attaches ruby, child, env: omitting("all")
end

KTAP.test("a debug file that one process cannot see is still found through the next") do
  need_module
  ruby = Ruby.static("stripped")
  sleeper = ruby.command("-e", "$stdout.sync = true; puts; sleep")
  launch(*sleeper).gets
  seeing = launch("unshare", "--mount", "sh", "-c",
                  'mount --mkdir --bind "$0" /usr/lib/debug && exec "$@"',
                  Fixtures.path("static/debug"), *sleeper).tap(&:gets)
  start_session "-a", env: omitting("all")
  assert_equal [seeing.pid], attached
end

# A lease on its entry in the cache holds the collector in the middle of attaching a Ruby.
KTAP.test("while one Ruby is slow to attach, the others lose no record") do
  need_module
  slow = Ruby.static("dwarf")
  env = omitting("3.1")
  assert_layout "DWARF", waiter(slow), env
  target = launch_workload(Ruby.conda("3.4"), "deep_caller", *slow.command("-e", "sleep"))
  start_session("-e", Processor.kprobe("getppid"), "-p", target.pid, env:)

  with_lease(Dir["cache/*"].first) do
    target.puts
    wait_until("the collector waits") { File.read("/proc/locks").include?("BREAKING") }
    # These take 8 MB, and a ring has 1 MiB.
    target.puts 1000
    assert_equal "done", target.gets
  end
  wait_until("both are attached") { attached.size == 2 }
  counters = sessions.first["events"].first
  assert_equal [1000, 0], [counters["records"], counters["lost"].values.sum]
end

KTAP.test("a stripped static interpreter works from the built-in table") do
  need_module
  ruby = Ruby.static("stripped")
  child = waiter(ruby)
  assert_layout "built-in", child, omitting("")
  assert_attaches ruby, child, env: omitting("")
end

KTAP.test("a stripped release of a new series gets the nearest table, when that fits") do
  need_module
  ruby = Ruby.stripped("4.0")
  child = waiter(ruby, env: disguise(ruby, "4.1.0"))
  assert_match(/\A4\.1\.0/, inspection(child.pid)["ruby"], "ruby")
  assert_layout "nearest", child, {}
  assert_attaches ruby, child
end

KTAP.test("the nearest table is refused when it does not fit") do
  need_module
  ruby = Ruby.stripped("3.1")
  assert_unsupported waiter(ruby, env: disguise(ruby, "4.1.0")), omitting("2.6,2.7,3.0,3.1")
end

# Neighbouring series differ by little, so these are the hardest for the check against live memory.
Ruby.series.each do |version|
  KTAP.test("without its own table, a stripped #{version} is exact or refused") do
    need_module
    ruby = Ruby.stripped(version)
    child = waiter(ruby)
    env = omitting(version)
    if rprofctl("snapshot", "-p", child.pid, env:).status.zero?
      assert_layout "nearest", child, env
      assert_attaches(ruby, child, env:)
    else
      assert_unsupported child, env
    end
  end
end
