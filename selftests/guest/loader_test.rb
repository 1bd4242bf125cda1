#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprofctl loads an installed module, or says what stands in the way.
# Lockdown cannot be undone, so the order of these tests matters, and they need a guest.
#
# Lockdown is tested for real. Secure Boot is not: the test supplies the firmware's variable and
# checks the advice, but enrols no key.
# kernels: 6.12
# addresses: fixed
# cost: 40

require "etc"
require_relative "../lib/harness"

RELEASE = Etc.uname[:release]
INSTALLED = "/lib/modules/#{RELEASE}/extra/rprof.ko".freeze

def unloaded(name, &)
  KTAP.test name do
    skip "changes the system; selftests/run gives it a guest" unless File.file?("/dev/job/script")
    execute! "rmmod", "rprof" if File.directory?("/sys/module/rprof")
    instance_exec(&)
  end
end

def put(path, content)
  FileUtils.mkdir_p(File.dirname(path))
  File.binwrite(path, content)
  defer { FileUtils.rm(path) }
end

def install(content = File.binread(Paths::MODULE))
  # depmod would take minutes over the kernel's own modules, of which the guest needs no more.
  Dir["/lib/modules/#{RELEASE}/kernel"].each { execute! "mount", "-t", "tmpfs", "none", _1 }
  defer { execute! "depmod" }
  put INSTALLED, content
  execute! "depmod"
end

def record(tool = Paths::RPROFCTL, *args, **options)
  execute(tool, *args, "record", "-a", "-d", "1ms", **options)
end

def lock_down(level)
  path = "/sys/kernel/security/lockdown"
  execute! "mount", "-t", "securityfs", "none", File.dirname(path) unless File.exist?(path)
  File.write(path, level)
end

unloaded "a module that is not installed" do
  assert_refused record, 1, /nor installed for Linux #{Regexp.escape(RELEASE)}/, /rprof-dkms/
end

unloaded "record loads an installed module, and status does not" do
  install
  assert_refused rprofctl("status"), 1, /not loaded/
  assert_equal 0, record.status
  assert File.directory?("/sys/module/rprof")
end

unloaded "a user, or root in a container, cannot load it" do
  install
  FileUtils.install(Paths::RPROFCTL, ".", mode: 0o755)
  File.chmod(0o755, ".")
  assert_refused record("./rprofctl", uid: Rprofctl::NOBODY), 1, /needs root/, /sudo/
  assert_refused record("setpriv", "--bounding-set=-sys_module", Paths::RPROFCTL), 1, /container/
end

unloaded "a blacklist is respected" do
  install
  put "/etc/modprobe.d/rprof.conf", "blacklist rprof\n"
  assert_refused record, 1, /blacklists it/
end

unloaded "a module for another kernel" do
  install File.binread(Paths::MODULE).sub(/(?<=vermagic=)(.*?)SMP/n, '\1XXX')
  assert_refused record, 1, /Exec format error/, /build it again/
end

unloaded "lockdown and Secure Boot want a signature" do
  lock_down "integrity"
  assert_refused record, 1, /rprof-dkms/, /must be signed/
  install
  assert_refused record, 1, /lockdown/, /only signed modules; boot without/

  # The guest has no EFI, so this is the variable that its firmware would show.
  execute! "mount", "-t", "tmpfs", "none", "/sys/firmware"
  put "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", "\6\0\0\0\1"
  FileUtils.rm_f("/var/lib/dkms/mok.pub")
  assert_refused record, 1, /Secure Boot/, /install rprof-dkms/
  put "/var/lib/dkms/mok.pub", ""
  assert_refused record, 1, /Secure Boot/, %r{mokutil --import /var/lib/dkms/mok.pub}
end

unloaded "modules are disabled" do
  install
  File.write("/proc/sys/kernel/modules_disabled", "1")
  assert_refused record, 1, /modules_disabled/
end

unloaded "lockdown forbids probes" do
  lock_down "confidentiality"
  assert_refused record, 1, /lockdown=confidentiality/
end
