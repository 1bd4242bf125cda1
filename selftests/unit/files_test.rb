#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The files that a target chooses are untrusted: its binary, its debug files and its source.
# cost: 3
# make: tools

require_relative "../lib/fixtures"
require_relative "../lib/users"
require_relative "../report/capture"

CAPS = { rlimit_as: 4 << 30, rlimit_cpu: 20 }.freeze
LIBRUBY = Ruby.library
HUGE = 1 << 36

# Where things are in an ELF64 file.
E_SHOFF = 0x28
E_SHNUM = 0x3c
SH_OFFSET = 0x18
SH_SIZE = 0x20
SH_BYTES = 0x40

def sleeper(script = "", ruby: Ruby.debian, env: {})
  launch(*ruby.command("-e", "#{script}\nputs; $stdout.flush; sleep"), env:).tap(&:gets).pid
end

def inspect_capped(pid, env: {}) = rprofctl("inspect", "-p", pid, env:, **CAPS)

def link_library(name, source, *flags)
  File.write("source.s", source)
  execute! "gcc", "-shared", "-nostdlib", "source.s", "-o", name, *flags
end

def section_header(path, name)
  index = assert_match(/\[ *(\d+)\] #{name} /, execute!("readelf", "-SW", path).out)[1].to_i
  File.binread(path, 8, E_SHOFF).unpack1("Q") + (index * SH_BYTES)
end

def patch(path, at, value, format = "Q") = File.binwrite(path, [value].pack(format), at)

# The section then runs on through a hole, which takes no room on the disk, to the limit of
# rprof-inspect's memory.
def inflate(path, section)
  patch path, section_header(path, section) + SH_SIZE, 1 << 30
  File.truncate(path, HUGE)
end

# Starts a stranger's Ruby whose root is the directory "root", and makes "good", a sound debug file
# for it. Returns where rprofctl looks for one.
def jail
  share_directory
  id = execute!("readelf", "-n", LIBRUBY).out[/Build ID: (\h+)/, 1]
  path = "usr/lib/debug/.build-id/#{id[0, 2]}/#{id[2..]}.debug"
  skip "this machine has debug symbols for its Ruby" if File.exist?("/#{path}")
  FileUtils.mkdir_p("root/#{File.dirname(path)}", mode: 0o755)
  link_library "good", "Init_VM: ret\n", "-Wl,--build-id=0x#{id}"
  File.chmod(0o644, "good")
  @pid = sleeper("Dir.chroot('root'); Process.groups = []
                  [Process::GID, Process::UID].each { _1.change_privilege(#{Users::STRANGER}) }")
  "root/#{path}"
end

def debug_file_read?
  result = inspect_capped(@pid)
  assert result.status.zero?, result.to_s
  assert_match(/^uprobe: works, on (any|exported)/, result.out)[1] == "any"
end

KTAP.test "a link to a debug file is followed within the target's root, and never out of it" do
  debug = jail
  FileUtils.cp("good", "root/inside", preserve: true)
  { "/inside" => true, "#{'../' * 20}inside" => true, File.expand_path("good") => false,
    "#{'../' * 6}good" => false, File.basename(debug) => false }.each do |target, read|
    FileUtils.ln_sf(target, debug)
    assert_equal read, debug_file_read?, target
  end
end

KTAP.test "a debug file is read only if the target's user could read it" do
  debug = jail
  FileUtils.cp("good", debug)
  { [0, 0o644] => true, [0, 0o600] => false, [0, 0o640] => false,
    [Users::STRANGER, 0o600] => true }.each do |(owner, mode), read|
    File.chown(owner, 0, debug)
    File.chmod(mode, debug)
    assert_equal read, debug_file_read?, "owner #{owner}, mode #{mode.to_s(8)}"
  end
  File.chmod(0o700, "root/usr")
  assert !debug_file_read?, "through a closed directory"
end

KTAP.test "a FIFO, a device or a directory in place of a debug file is not opened" do
  debug = jail
  [%W[mkfifo #{debug}], %W[mknod #{debug} c 1 5], %W[mkdir #{debug}]].each do |command|
    execute!(*command)
    assert !debug_file_read?, command.first
    FileUtils.rm_r(debug)
  end
end

KTAP.test "a debug file that is cut, malformed or huge is left alone, within the caps" do
  debug = jail
  { empty: -> { File.truncate(debug, 0) },
    cut: -> { File.truncate(debug, File.size(debug) / 2) },
    garbled: -> { File.binwrite(debug, Random.new(1).bytes(File.size(debug)), 16) },
    huge_symbols: -> { inflate debug, ".symtab" },
    huge_names: -> { inflate debug, ".strtab" },
    countless_sections: lambda do
      patch debug, File.binread(debug, 8, E_SHOFF).unpack1("Q") + SH_SIZE, 1 << 26
      patch debug, E_SHNUM, 0, "S"
      File.truncate(debug, HUGE)
    end }.each do |name, damage|
    FileUtils.cp("good", debug, preserve: true)
    damage.call
    assert !debug_file_read?, name.to_s
  end
end

KTAP.test "a libruby whose tables are huge is refused, with the cause" do
  FileUtils.cp(LIBRUBY, "libruby.so")
  inflate "libruby.so", ".dynstr"
  pid = sleeper(env: { "LD_PRELOAD" => File.expand_path("libruby.so") })
  assert_refused inspect_capped(pid), 1, /libruby.so, whose tables do not fit in rprof-inspect's/
end

# One unit, named vm.c, with these DIEs. Abbreviation 1 has its name in place, and 2 in a file that
# dwz made; 3 is a named structure, and 4 an unnamed member with a type.
def dwarf(dies, rest = "") = <<~ASM
  .section .debug_abbrev
  .uleb128 1, 0x11, 1, 0x03, 0x08, 0, 0,  2, 0x11, 1, 0x03, 0x1f21, 0, 0
  .uleb128 3, 0x13, 1, 0x03, 0x08, 0, 0,  4, 0x0d, 0, 0x49, 0x13, 0, 0,  0
  .section .debug_info
  unit: .long end - unit - 4; .short 4; .long 0; .byte 8
  #{dies}
  .byte 0
  end:
  .section .debug_str
  .asciz "vm.c"
  #{rest}
ASM

PLAIN_UNIT = '.byte 1; .asciz "vm.c"'

# It has the code of rprof-inspect, and here its limit.
def layout_of(path)
  execute("#{Paths::TOOLS}/rprof-layout", "3.1.0", path, **CAPS, rlimit_as: 1 << 30)
end

KTAP.test "the file that DWARF links to must be a regular one, with the right build id" do
  link = ->(name) { %(.section .gnu_debugaltlink\n.asciz "#{name}"\n.byte 0x12, 0x34, 0x56, 0x78) }
  link_library "shared", dwarf(PLAIN_UNIT), "-Wl,--build-id=0x12345678"
  link_library "other", dwarf(PLAIN_UNIT), "-Wl,--build-id=0x87654321"
  link_library "chained", dwarf(PLAIN_UNIT, link["fifo"]), "-Wl,--build-id=0x12345678"
  File.mkfifo("fifo")
  ["shared", File.expand_path("shared"), "other", "chained", "fifo"].each do |name|
    link_library "main", dwarf(".byte 2; .long 0", link[name])
    assert_refused layout_of("main"), 1, name.end_with?("shared") ? /DWARF lacks/ : /cannot be read/
  end
end

KTAP.test "DWARF that is huge, inflates to be so, or has a cyclic type ends within the caps" do
  padded = dwarf(PLAIN_UNIT, ".fill 4096")
  link_library "huge", padded
  inflate "huge", ".debug_str"
  { "zlib-gabi" => [".debug_str", 8, "Q"], "zlib-gnu" => [".zdebug_str", 4, "Q>"] }
    .each do |style, (section, at, format)|
    link_library style, padded, "-Wl,--compress-debug-sections=#{style}"
    start = File.binread(style, 8, section_header(style, section) + SH_OFFSET).unpack1("Q")
    patch style, start + at, HUGE, format
  end
  %w[huge zlib-gabi zlib-gnu].each { assert_refused layout_of(_1), 1, /gives no layout/ }

  link_library "cyclic", dwarf(<<~ASM)
    #{PLAIN_UNIT}
    type: .byte 3; .asciz "rb_control_frame_struct"
    .rept 100; .byte 4; .long type - unit; .endr
    .byte 0
  ASM
  assert_refused layout_of("cyclic"), 1, /DWARF lacks/
end

KTAP.test "the cache of layouts follows no other user's link, and believes no other user's file" do
  plant_links
  pid = sleeper(ruby: Ruby.static("dwarf"))
  origin = lambda do |cache|
    env = { "RPROF_OMIT_LAYOUTS" => "all", "RPROF_CACHE_DIR" => cache }
    inspect_capped(pid, env:).out[/^layout: (.*?),/, 1]
  end
  assert_equal ["DWARF", "DWARF", "cached DWARF"], %w[to-dir cache cache].map(&origin)
  File.chown(Users::STRANGER, nil, *Dir["cache/*"])
  assert_equal "DWARF", origin["cache"]
end

# The text that --annotate shows for the first line of `path`, or nil.
def first_line(path, *args, **options)
  capture = Capture.new.sample([Capture.frame("m", path, 1)]).save
  result = rprofctl!("dump", capture, "--annotate=m", *args, **CAPS, **options)
  result.out[/ ms +1  (.*)$/, 1].tap { assert _1 || result.err.include?("cannot read"), result.err }
end

KTAP.test "source is a regular file of a sane size, and no link leads out of --source" do
  Dir.mkdir("root")
  %w[outside root/inside huge].each { File.write(_1, "#{_1}\n") }
  File.truncate("huge", HUGE)
  ["/dev/zero", "/proc/self/status", "huge", "root"].each { assert_equal nil, first_line(_1), _1 }

  { "/inside" => "root/inside", "../outside" => nil, File.expand_path("outside") => nil }
    .each do |target, text|
    FileUtils.ln_sf(target, "root/app.rb")
    assert_equal text, first_line("/srv/app.rb", "--source=root"), target
  end
  assert_equal nil, first_line("/srv/../outside", "--source=root")
end

KTAP.test "under sudo, source is read as the caller" do
  share_directory
  File.write("secret", "text\n", perm: 0o600)
  assert_equal ["text", nil], [first_line("secret"), first_line("secret", env: Users::SUDO)]
end
