#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the linters over all the code, that of the tests included.
# cost: 180

require "digest"
require "fileutils"
require_relative "../lib/paths"
require_relative "../lib/processes"

GENERATED = %r{\Actl/inspect/layout/tables/.*\.(h|inc|txt)\z|(\A|/)\.obj/|\.(o|d|cmd|mod\.c)\z}

FILES = Dir.glob("{.ci,ctl,debian,dist,include,module,selftests}/**/*", base: Paths::ROOT)
           .grep_v(GENERATED).select { |file| File.file?("#{Paths::ROOT}/#{file}") }.freeze

def starting(pattern)
  FILES.select { |file| File.binread("#{Paths::ROOT}/#{file}", 100)&.match?(pattern) }
end

C = FILES.grep(/\.[ch]\z/).freeze
RUBY = (FILES.grep(/\.(rb|ru)\z/) | starting(/\A#!.*ruby/)).freeze
SHELL = starting(/\A#!.*sh\b|^# shellcheck shell=/).freeze

# Its one macro declares a member, as those of the kernel's trace events do.
LAYOUT = "include/rprof/layout.h"

def lint(*command)
  result = execute(*command, chdir: Paths::ROOT)
  assert result.status.zero?, result.out + result.err
end

def digest(*files) = files.map { Digest::SHA256.file(File.expand_path(_1, Paths::ROOT)) }.join

# For a linter that reads each file alone. The cache remembers each file that has passed, by its
# name and its bytes, the command, and the bytes of the linter and its `settings`.
def lint_changed(command, files, settings)
  dir = FileUtils.mkdir_p("#{Paths::CACHE}/linted").first
  linter = [*command, digest(*settings)]
  stamps = files.to_h do |file|
    [file, "#{dir}/#{Digest::SHA256.hexdigest([*linter, file, digest(file)].join(' '))}"]
  end
  stamps.reject! { |_, stamp| File.exist?(stamp) }
  return if stamps.empty?

  lint(*command, *stamps.keys)
  FileUtils.touch(stamps.values)
end

KTAP.test "checkpatch", timeout: 900 do
  execute! "#{Paths::ROOT}/selftests/tools/setup", "source"
  scripts = "#{Paths::CACHE}/linux/scripts"
  settings = [*Dir["#{scripts}/*"], ".checkpatch.conf", "selftests/meta/typedefs.checkpatch"]
  lint_changed ["#{scripts}/checkpatch.pl"], C - [LAYOUT], settings
  lint "#{scripts}/checkpatch.pl", "--ignore", "TRAILING_SEMICOLON", LAYOUT
end

KTAP.test "clang-format" do
  lint "clang-format", "--dry-run", "--Werror", *C
end

# Arithmetic on void pointers is defined in GNU C, the kernel's dialect. ctuuninitvar takes an
# array in an output parameter for a read of it.
KTAP.test "cppcheck", timeout: 900 do
  lint "cppcheck", "--quiet", "--error-exitcode=1", "--enable=warning,performance,portability",
       "--inline-suppr", "--std=c11", "--platform=unix64", "--library=gnu",
       "--library=selftests/meta/cppcheck.cfg", "-D__x86_64__", "-Ictl", "-Iinclude", "-Imodule",
       "--suppress=arithOperationsOnVoidPointer", "--suppress=ctuuninitvar", *C.grep(/\.c\z/)
end

# Debian 12's sparse is older than 6.12's headers, and cannot parse them.
KTAP.test "sparse", timeout: 600 do
  lint "selftests/tools/build-module", "6.1", "#{Paths::BUILD}/6.1", "C=2"
end

KTAP.test "shellcheck" do
  lint "shellcheck", *SHELL
end

KTAP.test "rubocop" do
  rubocop = ["rubocop", "--cache=false", "--format=emacs"]
  settings = Dir["#{Paths::ROOT}/{,selftests/**/}.rubocop.yml"]
  lint_changed rubocop, RUBY, [*settings, *Dir["/var/lib/dpkg/info/*rubocop*.md5sums"]]
end

KTAP.test "every source file names its licence" do
  assert_equal [], (C + RUBY + SHELL) - starting(/SPDX-License-Identifier: GPL-2.0-only OR MIT/)
end
