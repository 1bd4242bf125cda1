#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The packages and `make install` give a clean guest a working rprof. DKMS and the compiler take
# minutes under emulation, so they run in an overlay, unless RPROF_MATRIX=all.
#
# The overlay needs root and cannot load modules, so a guest gets the installed files.
# make: kernel-5.10 kernel-6.12 kernel-newest
# cost: 200

require "fileutils"
require_relative "../lib/paths"
require_relative "../lib/processes"

ALL = ENV["RPROF_MATRIX"] == "all"
LIMIT = ALL ? 7200 : 900
JOBS = "-j#{Etc.nprocessors}".freeze
HOME = File.realpath("#{Paths::CACHE}/kernels/6.12")
RELEASE = File.basename(HOME)
KDIR = "#{HOME}/build".freeze
TREE = "{.gitignore,Kbuild,Makefile,*.md,Documentation,ctl,debian,dist,include,module}"
# Neither an outer make nor the settings of this run reach the clone.
CLEAN = ENV.keys.grep(/\A(MAKE|MFLAGS|RPROF_)/).to_h { [_1, nil] }.freeze

# Commits the working tree to a new repository, and clones that.
def clone
  FileUtils.mkdir_p("origin/selftests")
  FileUtils.cp_r(Dir["#{Paths::ROOT}/#{TREE}"], "origin")
  FileUtils.cp_r("#{Paths::ROOT}/selftests/tools", "origin/selftests")
  git = %w[git -C origin -c user.name=rprof -c user.email=rprof@example.org]
  [%w[init], %w[add .], %w[commit --no-gpg-sign -m tree]].each { execute!(*git, *_1) }
  execute! "git", "clone", "file://#{Dir.pwd}/origin", "rprof"
end

def make(*args, env: {}) = execute!("make", JOBS, "-C", "rprof", *args, env: CLEAN.merge(env))

def steps(runner, kernels, *names)
  homes = kernels.map { File.realpath("#{Paths::CACHE}/kernels/#{_1}") }.join(" ")
  env = CLEAN.merge("RPROF_TEST_CACHE" => Paths::CACHE, "RPROF_KERNEL_HOMES" => homes)
  result = execute(*runner, "#{Paths::ROOT}/selftests/meta/install/steps", "expect_none", *names,
                   env:)
  assert result.status.zero?, "#{result.out}#{result}"
end

def in_guests(kernels, *names)
  guest = ["#{Paths::ROOT}/selftests/tools/qemu/guest", "-n", "-t", LIMIT, "-k"]
  kernels.each { |kernel| steps [*guest, kernel], [kernel], *names }
end

def install_and_profile(install, remove, kernels = ["6.12"])
  return in_guests(kernels, install, "profile", remove, "expect_none") if ALL

  overlay = "#{Paths::ROOT}/selftests/meta/install/overlay"
  skip "an overlay needs root; run: make check-install" unless execute(overlay, "true").status.zero?
  steps overlay, kernels, install, "save", remove, "expect_none"
  in_guests kernels, "restore", "profile"
end

def files(dir) = Dir.glob("**/*", base: dir).select { File.file?("#{dir}/#{_1}") }

def check_staging
  stage = ["DESTDIR=#{Dir.pwd}/a stage", "PREFIX=/opt/rprof", "KDIR=#{KDIR}", "CFLAGS=-O0"]
  result = make("install", *stage)
  assert_equal [], (result.out + result.err).lines.grep(/warning/i).grep_v(/compiler differs/)
  expected = %w[bin/rprofctl bin/rprof-inspect bin/rprof-report share/man/man8/rprofctl.8
                share/bash-completion/completions/rprofctl share/zsh/site-functions/_rprofctl]
  assert_equal [], ["lib/modules/#{RELEASE}/extra/rprof.ko", *expected.map { "opt/rprof/#{_1}" }] -
                   files("a stage")
  assert_match(%r{^ExecStart=/opt/rprof/bin/rprofctl },
               File.read("a stage/opt/rprof/lib/systemd/system/rprof.service"))
  make "uninstall", *stage
  assert_equal [], files("a stage")
end

KTAP.test "make deb gives packages that pass lintian, for the oldest and the newest Linux",
          timeout: LIMIT do
  clone
  make "deb", env: { "DEB_BUILD_OPTIONS" => ALL ? "" : "noopt" }
  lint = execute("lintian", "--pedantic", *Dir["rprof/build/deb/*.changes"])
  assert_equal ["", 0], [lint.out, lint.status], "lintian"

  execute! "dpkg-deb", "-x", *Dir["rprof/build/deb/rprofctl_*.deb"], "root"
  release = execute!("root/usr/bin/rprofctl", "--version").out.split.last
  assert_equal ["rprof-dkms_#{release}_all.deb", "rprofctl_#{release}_amd64.deb"],
               Dir.glob("*.deb", base: "rprof/build/deb").sort
  install_and_profile "install_packages", "purge_packages", %w[5.10 newest]
end

KTAP.test "make install works from a clone that is then deleted", timeout: LIMIT do
  clone
  check_staging unless ALL
  install_and_profile "make-install", "make-uninstall"
end

KTAP.test "make install-dkms works from a clone that is then deleted", timeout: LIMIT do
  skip "slow; run: selftests/run install:install-dkms" unless ALL || ARGV.any?
  clone
  install_and_profile "make-install-dkms", "make-uninstall-dkms"
end
