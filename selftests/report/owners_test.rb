#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# What rprofctl writes is the caller's alone, and goes nowhere that another user has pointed it.
# guest/trust_test.rb has the same for captures and sessions.
# cost: 1

require_relative "../lib/rubies"
require_relative "../lib/users"
require_relative "fleet"

def small = Capture.new.sample(%w[a]).save

def sleeper = launch(*Ruby.debian.command("-e", "puts; $stdout.flush; sleep")).tap(&:gets).pid

def writers = [["dump", small, "-f", "folded"], ["heap", "dump", "-p", sleeper]]

KTAP.test "under sudo, exports and heap dumps are the caller's, of mode 0600" do
  share_directory
  options = { env: Users::SUDO, umask: 0 }
  FORMATS.each do |format|
    rprofctl!("dump", small, "-f", format, "-o", format, **options)
    assert_private format
  end
  rprofctl!("diff", small, small, "-o", "diff", **options)
  rprofctl!("heap", "dump", "-p", sleeper, "-o", "heap", **options)
  rprofctl!("heap", "summary", "-i", "heap", "-o", "summary", **options)
  %w[diff heap summary].each { assert_private _1 }
end

KTAP.test "another user can read neither a process's stacks nor its heap" do
  share_directory
  FileUtils.cp([Paths::RPROFCTL, Paths::INSPECT, Paths::REPORT], ".", preserve: true)
  stranger = { uid: Users::STRANGER, gid: Users::STRANGER }
  pid = sleeper
  [%w[snapshot], %w[inspect], %w[heap dump]].each do |command|
    assert_refused execute("./rprofctl", *command, "-p", pid, **stranger), 1, /Permission denied/
  end
end

KTAP.test "no output follows another user's link, at its end, in a directory or behind one's own" do
  plant_links
  plant "to-dir", "own", owner: 0
  plant "victim/new", "to-nothing"
  paths = %w[to-file to-nothing to-dir/new to-dir/kept to-dir/../new own/new]
  writers.product(paths, [{}, Users::SUDO]) do |command, path, env|
    assert_planted rprofctl(*command, "-o", path, env:)
  end
end

KTAP.test "root's links and the caller's are followed, and a loop of them ends" do
  share_directory
  FileUtils.mkdir("real", mode: 0o777)
  plant File.expand_path("real"), "roots", owner: 0
  plant "roots/../roots/.", "callers", owner: Users::CALLER
  rprofctl! "dump", small, "-o", "callers//x.folded", env: Users::SUDO
  assert_equal "a 1\n", File.read("real/x.folded")

  File.symlink("loop", "loop")
  assert_refused rprofctl("dump", small, "-o", "loop/x"), 1, /Too many levels/
end

KTAP.test "a file that another user left at the output's name lends it neither owner nor mode" do
  share_directory
  writers.each do |command|
    File.write("bait", "")
    File.chown(Users::STRANGER, Users::STRANGER, "bait")
    File.chmod(0o666, "bait")
    File.open("bait") do |held|
      rprofctl!(*command, "-o", "bait")
      assert_equal "", held.read, "what a stranger who holds it open reads"
    end
    assert_private "bait", 0
  end
end

KTAP.test "another user's FIFO gets nothing" do
  share_directory
  File.mkfifo("fifo")
  File.chown(Users::STRANGER, nil, "fifo")
  assert_refused rprofctl("dump", small, "-o", "fifo"), 1, /fifo is a FIFO of another user/
end

KTAP.test "a directory that is swapped for a link in mid-run does not get the report" do
  plant_links
  Dir.mkdir("out")
  IO.pipe do |input, feed|
    child = launch(Paths::REPORT, "--output=out/x.folded", in: input)
    feed.write(Capture.new.sample(%w[a]).bytes)
    wait_until("the temporary file") { Dir.children("out").any? }
    File.rename("out", "moved")
    plant "victim", "out"
    feed.close
    assert_equal 0, child.finish.status
  end
  assert_equal "a 1\n", File.read("moved/x.folded")
end

KTAP.test "the files of --every are private, and their directory is behind no other user's link" do
  plant_links
  %w[to-dir to-dir/ to-dir/profiles].each { assert_planted fleet("--output", _1).finish }
  assert_equal 0, run_fleet(seconds(2), 2, "--output", "out/").status
  assert_equal ["40700", 2], [File.stat("out").mode.to_s(8), Dir.children("out").size]
  Dir["out/*"].each { assert_private _1, 0 }
end

KTAP.test "the temporary file of --pause is behind no other user's link" do
  plant_links
  # The file is needed only where there is no room for a copy of the process.
  result = rprofctl("heap", "dump", "--pause", "-p", sleeper, env: { "TMPDIR" => "to-dir" },
                                                              rlimit_fsize: 100_000)
  assert result.err.sub!(/\Arprofctl: .* it stays paused.*\n/, ""), result.err
  assert_refused result, 1, /temporary file in to-dir: Permission denied/
end

KTAP.test "a caller who may not write in /dev can still send a heap dump to /dev/null" do
  share_directory
  assert_equal "", rprofctl!("heap", "dump", "-p", sleeper, "-o", "/dev/null", env: Users::SUDO).out
end
