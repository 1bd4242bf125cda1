# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs from a temporary copy of the interpreter and its libruby, and deletes both before `here`,
# as a package upgrade does. Right: full stacks although the mapped files are gone from disk.
require_relative "probe"
require "fileutils"
require "rbconfig"
require "tmpdir"

def libruby
  File.read("/proc/self/maps")[%r{/.*/libruby[^/\n]*$}]
end

def after_upgrade
  Probe.here
end

if ARGV[0] == "copy"
  dir = ARGV[1]
  files = [File.readlink("/proc/self/exe"), libruby].compact
  abort "not running from the copy" unless files.all? { |f| File.dirname(f) == dir }
  FileUtils.rm_r(dir)
  abort "libruby is still on disk" unless libruby.nil? || libruby.end_with?("(deleted)")
  after_upgrade
else
  dir = File.realpath(Dir.mktmpdir("binary_replaced"))
  FileUtils.cp(RbConfig.ruby, "#{dir}/ruby", preserve: true)
  FileUtils.cp(libruby, dir) if libruby
  # Preloading wins over a built-in RPATH; the two paths find everything else from the new place.
  env = { "LD_PRELOAD" => libruby && "#{dir}/#{File.basename(libruby)}",
          "RUBYLIB" => $LOAD_PATH.join(":"),
          "LD_LIBRARY_PATH" => [dir, RbConfig::CONFIG["libdir"],
                                *ENV["LD_LIBRARY_PATH"]].join(":") }
  ok = system(env, "#{dir}/ruby", "--disable-gems", __FILE__, "copy", dir)
  FileUtils.rm_rf(dir)
  exit(ok ? 0 : 1)
end
