#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The packages and `make install` give a clean guest a working rprof. DKMS and the compiler take
# minutes under emulation, so they run in an overlay, unless RPROF_MATRIX=all.
#
# The overlay needs root and cannot load modules, so a guest gets the installed files.
# cost: 300

require "fileutils"
require_relative "../lib/paths"
require_relative "../lib/processes"

ALL = ENV["RPROF_MATRIX"] == "all"
LIMIT = ALL ? 7200 : 900
JOBS = "-j#{Etc.nprocessors}".freeze
RELEASE = Dir.glob("6.12.*", base: "/lib/modules").max_by { _1.scan(/\d+/).map(&:to_i) }
KDIR = "/lib/modules/#{RELEASE}/build".freeze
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

def steps(runner, *names)
  result = execute(*runner, "#{Paths::ROOT}/selftests/meta/install/steps", "expect_none", *names,
                   env: CLEAN.merge("RPROF_TEST_CACHE" => Paths::CACHE))
  assert result.status.zero?, "#{result.out}#{result}"
end

def install_and_profile(install, remove)
  guest = ["#{Paths::ROOT}/selftests/tools/qemu/guest", "-n", "-k", "6.12", "-t", LIMIT]
  return steps(guest, install, "profile", remove, "expect_none") if ALL

  overlay = "#{Paths::ROOT}/selftests/meta/install/overlay"
  skip "an overlay needs root; run: make check-install" unless execute(overlay, "true").status.zero?
  steps overlay, install, "save", remove, "expect_none"
  steps guest, "restore", "profile"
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

KTAP.test "DKMS is told to build for just the kernels that the module accepts" do
  bounds = File.read("#{Paths::ROOT}/module/base/compat.h")[/^#if .*\n#error/]
  first, beyond = bounds.scan(/KERNEL_VERSION\((\d+), (\d+)/).map { _1.map(&:to_i) }
  versions = [5, 6, 7, 16].product([*0..25])
  releases = versions.to_h { [_1, "#{_1.join('.')}.0-1-amd64"] }
  # As dkms itself tests it.
  script = '. "$0"; for each; do [[ ! $each =~ $BUILD_EXCLUSIVE_KERNEL ]] || echo "$each"; done'
  built = execute!("bash", "-c", script, "#{Paths::ROOT}/dist/dkms.conf", *releases.values)
  assert_equal releases.values_at(*versions[versions.index(first)...versions.index(beyond)]),
               built.out.split
end

KTAP.test "make deb gives packages that lintian passes and a guest can use", timeout: LIMIT do
  clone
  make "deb", env: { "DEB_BUILD_OPTIONS" => ALL ? "" : "noopt" }
  lint = execute("lintian", "--pedantic", *Dir["rprof/build/deb/*.changes"])
  assert_equal ["", 0], [lint.out, lint.status], "lintian"

  execute! "dpkg-deb", "-x", *Dir["rprof/build/deb/rprofctl_*.deb"], "root"
  release = execute!("root/usr/bin/rprofctl", "--version").out.split.last
  assert_equal ["rprof-dkms_#{release}_all.deb", "rprofctl_#{release}_amd64.deb"],
               Dir.glob("*.deb", base: "rprof/build/deb").sort
  install_and_profile "install_packages", "purge_packages"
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
