# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test play three users: root, the one who called sudo, and a stranger to both.

require_relative "rprofctl"

# Mixed into every test.
module Users
  CALLER = Rprofctl::NOBODY
  STRANGER = 54_321
  SUDO = { "SUDO_UID" => CALLER.to_s, "SUDO_GID" => CALLER.to_s }.freeze

  # Opens the test's directory to all. It is not sticky, so the kernel protects no link in it.
  def share_directory
    skip "playing other users needs root" unless Process.euid.zero?
    File.chmod(0o777, ".")
  end

  def plant(target, name, owner: STRANGER)
    File.symlink(target, name)
    File.lchown(owner, owner, name)
  end

  # Makes the directory "victim" with the file "kept", to which anyone may write, and a stranger's
  # links to both. When the test ends, neither may have changed.
  def plant_links
    share_directory
    Dir.mkdir("victim")
    File.write("victim/kept", "precious")
    File.chmod(0o777, "victim", "victim/kept")
    plant "victim", "to-dir"
    plant "victim/kept", "to-file"
    defer do
      assert_equal [%w[kept], "precious"], [Dir.children("victim"), File.read("victim/kept")]
    end
  end

  def assert_planted(result)
    assert_refused result, 1, /to-\w+ is a symbolic link of another user \(uid #{STRANGER}\)/
  end

  def assert_private(path, owner = CALLER)
    stat = File.lstat(path)
    assert_equal [owner, "100600"], [stat.uid, stat.mode.to_s(8)], "the owner and mode of #{path}"
  end
end

KTAP::Context.include(Users)
