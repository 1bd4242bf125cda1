#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# `make` and `make demo` do what the README says, in a fresh copy of the tree.
# cost: 70

require "fileutils"
require_relative "../lib/paths"
require_relative "../lib/processes"

# Neither an outer make nor the settings of this run reach the copy; the download cache does.
CLEAN = ENV.keys.grep(/\A(MAKE|MFLAGS|RPROF_)/).to_h { [_1, nil] }
           .merge("RPROF_TEST_CACHE" => Paths::CACHE).freeze

def make(*args)
  FileUtils.cp_r(Dir["#{Paths::ROOT}/{Kbuild,Makefile,ctl,include,module,selftests}"], ".")
  execute! "make", "clean", env: CLEAN
  execute!("make", *args, env: CLEAN)
end

KTAP.test "make builds the module and the tools without a warning", timeout: 400 do
  result = make("-j2", "KDIR=#{Dir['/usr/src/linux-headers-6.1.*-amd64'].max}")
  assert_equal [], (result.out + result.err).lines.grep(/warning/i).grep_v(/compiler differs/)
  assert_equal [], %w[rprof.ko ctl/rprofctl ctl/rprof-report].reject { File.file?(_1) }
end

KTAP.test "make demo profiles the user's program and leaves a flame graph", timeout: 400 do
  File.write("my app.rb", <<~RUBY)
    def busy = (i = 0; i += 1 while i < 100_000)
    busy while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 4
    puts ARGV
  RUBY
  result = make("demo", %(ARGS=/usr/bin/ruby --disable-gems "my app.rb" '$HOME'))
  assert_equal "$HOME\n", result.out
  assert_match(/Object#busy/, result.err)
  assert_match(/<svg.*Object#busy/m, File.read("flame.svg"))
  assert !File.exist?("rprof.ko"), "the demo built in the tree"
end
