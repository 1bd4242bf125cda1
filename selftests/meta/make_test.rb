#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# `make demo` does what the README says, in a copy of the tree.
# make: tools module-newest
# cost: 25

require "fileutils"
require_relative "../lib/paths"
require_relative "../lib/processes"

# Neither an outer make nor the settings of this run reach the copy; the download cache does.
CLEAN = ENV.keys.grep(/\A(MAKE|MFLAGS|RPROF_)/).to_h { [_1, nil] }
           .merge("RPROF_TEST_CACHE" => Paths::CACHE).freeze

# What the tests have built already comes along, and is newer than its sources.
def make(*args)
  tree = Dir["#{Paths::ROOT}/{Kbuild,Makefile,ctl,dist,include,module,selftests}"]
  execute! "cp", "-a", *tree, "."
  execute! "make", "clean", env: CLEAN
  FileUtils.mkdir_p("build/newest")
  execute! "cp", "-a", "#{Paths::BUILD}/ctl", "build"
  execute! "cp", "-a", "#{Paths::BUILD}/newest/rprof.ko", "build/newest"
  execute!("make", *args, env: CLEAN)
end

KTAP.test "make demo profiles the user's program and leaves a flame graph", timeout: 400 do
  File.write("my app.rb", <<~RUBY)
    def busy = (i = 0; i += 1 while i < 100_000)
    stop = Process.times.utime + 3
    busy while Process.times.utime < stop
    puts ARGV
  RUBY
  result = make("demo", "KERNEL=newest",
                %(ARGS=/usr/bin/ruby --disable-gems "my app.rb" '$HOME'))
  assert_equal "$HOME\n", result.out
  assert_match(/on Linux newest.*Object#busy/m, result.err)
  assert_match(/<svg.*Object#busy/m, File.read("flame.svg"))
  assert !File.exist?("rprof.ko"), "the demo built in the tree"
end

KTAP.test "make names every library that is missing" do
  Dir.mkdir("found")
  known = execute!("pkg-config", "--variable=pc_path", "pkg-config").out.chomp.split(":")
  Dir["{#{known.join(',')}}/*.pc"].grep_v(/capstone|yajl/).each { FileUtils.ln_sf(_1, "found") }
  result = execute("make", "-s", "-C", "#{Paths::ROOT}/ctl", "O=#{Dir.pwd}",
                   env: CLEAN.merge("PKG_CONFIG_LIBDIR" => File.expand_path("found")))
  assert_match(/\Arprof needs these, with their development files: capstone yajl$/, result.err)
end
