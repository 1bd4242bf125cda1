#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# rprof-report writes where it is told, and never at the cost of an existing file.

require_relative "helper"

def small = Capture.new.sample(%w[a]).save

def large = Capture.new.sample(%w[a b c], count: 20_000).save

def files = Dir.children(".").sort

KTAP.test "the extension picks the format, unless --format does" do
  { "x.txt" => "text", "x.jsonl" => "jsonl", "x.folded" => "folded", "x.svg" => "svg",
    "x.out" => "text" }.each do |path, format|
    assert_equal "", execute!(Paths::REPORT, small, "--output", path).out
    assert_equal export(small, format), File.read(path)
  end
  export(small, "folded", "--output=x.svg")
  assert_equal "a 1\n", File.read("x.svg")
end

KTAP.test "the names that other tools use pick their formats too" do
  { "x.pprof" => "pprof", "x.PPROF.gz" => "pprof", "x.pb" => "pprof", "x.htm" => "html",
    "x.ndjson" => "jsonl", "x.collapsed" => "folded", "x.flamegraph" => "svg",
    **FORMATS.to_h { ["x.#{_1}", _1] } }.each do |path, format|
    rprofctl! "dump", small, "-o", path
    assert rprofctl!("dump", small, "-f", format).out.b == File.binread(path), path
  end
end

KTAP.test "a name that promises what would not be written is refused, unless -f is given" do
  commands = [["dump", small], ["diff", small, small], %w[record -a], %w[start -a],
              ["heap", "summary", "-i", small]]
  commands.product(%w[x.json x.svg.gz x.data.gz x.PNG x.csv x.cpuprofile]) do |command, path|
    assert_refused rprofctl(*command, "-o", path), 2, /#{path} is a name for .*, but would hold/
  end
  assert_refused rprofctl("dump", small, small, "-o", "both.data"), 2, /name for a capture/
  assert_refused report("--top", small, "-o", "x.svg"), 2, /for svg, but would hold text/
  assert_refused report("--trace", small, "-o", "x.json"), 2, /\.jsonl/
  assert_refused rprofctl("diff", small, small, "-o", "x.pprof"), 2, /no format 'pprof'/
  %w[x.json.gz x.html].each do |path|
    assert_refused rprofctl("heap", "dump", "-p", Process.pid, "-o", path), 2, /hold JSON/
  end
  assert_equal %w[test.data], files

  rprofctl! "dump", small, "-f", "speedscope", "-o", "x.json"
  rprofctl! "record", "--explain", "-f", "speedscope", "-o", "x.json"
  assert_equal export(small, "speedscope"), File.read("x.json")
end

KTAP.test "a file is private, whatever the mode of the one that it replaces" do
  execute! Paths::REPORT, small, "--output=new", umask: 0
  assert_equal 0o600, File.stat("new").mode & 0o777
  [*FORMATS.map { "--format=#{_1}" }, "--trace", "--top", "--diff"].each do |option|
    File.write("old", "")
    File.chmod(0o666, "old")
    execute! Paths::REPORT, option, small, *(small if option == "--diff"), "--output=old", umask: 0
    assert_equal 0o600, File.stat("old").mode & 0o777, option
  end
end

KTAP.test "a heap's strings are private, whatever the mode of the file that they replace" do
  child = launch("ruby", "--disable-gems", "-e", "puts 1; $stdout.flush; sleep").tap(&:gets)
  [["dump", "-p", child.pid, "-o", "a.json"], %w[summary -i a.json -o a.txt]].each do |args|
    File.write(args.last, "")
    File.chmod(0o666, args.last)
    rprofctl! "heap", *args, umask: 0
    assert_equal 0o600, File.stat(args.last).mode & 0o777, args.first
  end
end

KTAP.test "a replaced file keeps its symbolic link" do
  File.write("old", "", perm: 0o644)
  File.symlink("old", "link")
  export(small, "folded", "--output=link")
  assert_equal ["a 1\n", 0o600], [File.read("old"), File.stat("old").mode & 0o777]
  assert File.symlink?("link")
end

KTAP.test "neither the input nor another capture is overwritten" do
  input = small
  bytes = File.binread(input)
  File.link(input, "hard.svg")
  File.symlink(input, "soft.svg")
  [input, "hard.svg", "soft.svg"].each do |path|
    assert_refused report("--output", path, in: input), 1, /#{path} is the capture being read/
  end
  assert_refused report(input, out: [input, "a"]), 1, /capture being read/
  assert_equal bytes, File.binread(input)

  other = Capture.new(version: 9)
  assert_refused report(input, "--output", other.save("other.data")), 1, /other.data is a capture/
  assert_equal other.bytes, File.binread("other.data")
end

KTAP.test "an output that cannot be made gets one line" do
  File.symlink("nowhere", "dangling")
  { "no/such.svg" => /No such file/, "." => /Is a directory/, "test.data/x" => /Not a directory/,
    "dangling" => /link to nothing/ }.each do |path, cause|
    assert_refused report(small, "--output", path), 1, cause, /another file/
  end
end

KTAP.test "a write that fails leaves the old file, and nothing else" do
  File.write("old.jsonl", "precious")
  assert_refused report(large, "--output=old.jsonl", rlimit_fsize: 100_000), 1, /make room/
  assert_equal ["precious", %w[old.jsonl test.data]], [File.read("old.jsonl"), files]
end

KTAP.test "an interrupt leaves the old file, and nothing else" do
  File.write("old.svg", "precious")
  IO.pipe do |input, feed|
    child = launch(Paths::REPORT, "--output=old.svg", in: input)
    feed.write(Capture.new.bytes)
    wait_until("it waits for more") { files.size == 2 && process_state(child.pid) == "S" }
    child.signal(:TERM)
    assert_equal 128 + 15, child.finish.status
  end
  assert_equal ["precious", %w[old.svg]], [File.read("old.svg"), files]
end

KTAP.test "a full disk is an error in every format" do
  FORMATS.each do |format|
    assert_refused report(small, "--format", format, out: "/dev/full"), 1, /No space left/
  end
end

KTAP.test "a reader that leaves early is no error" do
  IO.pipe do |reader, writer|
    reader.close
    assert_equal ["", "", 0], report(large, "--format=jsonl", out: writer).to_a
  end
end

KTAP.test "/dev/stdout, /dev/null and a FIFO are written in place" do
  ["-", "/dev/stdout"].each { |path| assert_equal "a 1\n", export(small, "folded", "-o", path) }
  assert_equal "", export(small, "folded", "--output=/dev/null")

  File.write("log", "before\n")
  execute! Paths::REPORT, small, "--format=folded", "--output=/dev/stdout", out: %w[log a]
  assert_equal "before\na 1\n", File.read("log")

  execute! Paths::REPORT, small, "--format=folded", "--output=/dev/fd/7", 7 => %w[log r+]
  assert_equal "a 1\n", File.read("log")

  File.mkfifo("fifo")
  child = launch(Paths::REPORT, small, "--format=folded", "--output=fifo")
  assert_equal ["a 1\n", 0, true], [File.read("fifo"), child.finish.status, File.pipe?("fifo")]
end
