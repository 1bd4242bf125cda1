#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The dumps that users bring: partial ones, gzipped ones, and Ruby's own with any name in them.
# cost: 5

require "zlib"
require_relative "../lib/heaps"
require_relative "helper"

# As a file and a method have each, and as a query shows it.
NAMES = {
  'say "hi"' => nil, 'C:\app\new\table.rb' => nil, "ends in \\" => nil, '"' => nil,
  'x", "line":1, "method":"y' => nil, 'x", "generation":1, "memsize":9' => nil, "é日本" => nil,
  "two\nlines" => 'two\x0Alines', "\n\n{\"a\":1}\n" => '\x0A\x0A{"a":1}\x0A',
  "x\"}\ny" => 'x"}\x0Ay', "\t\r\e[0m\x7F" => '\x09\x0D\x1B[0m\x7F', "caf\xE9" => 'caf\xE9'
}.to_h { |name, shown| [name.b, shown || name] }.freeze

# Mixed into every test.
module Files
  def write_dumps(version, *args, **options)
    execute!(*Ruby.stripped(version).command("-W0", workload("heap/dumps"), *args), **options)
  end

  # What a query says of a dump that `since:` has made partial.
  def of_recent(*args, status: 0)
    result = heap(*args)
    assert_match(/\Arprofctl: \w+.json is a partial dump/, result.err)
    assert_equal status, result.status, result.err
    assert !"#{result.out}#{result.err}".match?(/garbage|unreached|no path/), result.out
    result
  end

  def parcel_class = dump_lines("whole.json").find { _1["name"] == "Parcel" }["address"]

  # The row of a site, which counts an Array there. Ruby 3.1 loses the bytes above 127.
  def assert_site(summary, version, name, shown)
    method = version == "3.1" && !name.ascii_only? ? name.gsub(/[^\0-\x7F]/n, "\uFFFD".b) : shown
    site = "#{shown}:7 in #{method.dup.force_encoding('UTF-8')}"
    count, _, retained, unreached = row_of(summary, site)
    assert count >= 1 && retained >= 80 && unreached.zero?, "the site of #{shown}"
  end

  def gzip(path) = "#{path}.gz".tap { File.binwrite(_1, Zlib.gzip(File.binread(path), level: 1)) }
end

KTAP::Context.include(Files)

Ruby.series.each do |version|
  KTAP.test "on #{version}, dump_all is read whole with any name of a file, method or class" do
    # Before 3.0 a method's name is raw too, so nothing tells which of the two has this key.
    names = Ruby.conda(version).before?("3.0") ? NAMES.reject { _1.include?('"method"') } : NAMES
    File.write("names", names.keys.map { _1.unpack1("H*") }.join(" "))
    write_dumps version, "named", in: "names"
    summary = heap!("summary", "-n", 9999, "-i", "named.json")
    assert_equal [names.size, 0], row_of(summary, "Label").values_at(0, 3)
    assert_equal 1, row_of(summary, "A\\x95\\")[0] unless Ruby.conda(version).before?("3.1")
    names.each do |name, shown|
      assert_site summary, version, name, shown
      assert_equal 1, row_of(summary, "a #{shown}")[0] unless Ruby.conda(version).before?("3.3")
    end

    heap! "dump", "-i", "named.json", "-o", "copy.json"
    lines = File.foreach("copy.json", mode: "rb").grep(/"line":7,/n)
    assert_equal [], names.keys - lines.map { JSON.parse(_1)["file"].b }
    assert_equal summary, heap!("summary", "-n", 9999, "-i", "copy.json")
  end
end

KTAP.test "noise between the lines of Ruby's dump costs no object" do
  File.write("noisy.json", <<~'DUMP')
    {"type":"ROOT", "root":"vm", "references":["0x10", "0x20"]}
    {"address":"0x10", "type":"ARRAY", "file":"a\b.rb", "line":1, "generation":1, "memsize":40}
    warning: noise

    {"address":"0x20", "type":"ARRAY", "file":"cut
    {"address":"0x20","type":"ARRAY","file":"a\\b.rb","line":1,"generation":1,"memsize":40}
  DUMP
  result = heap("summary", "-i", "noisy.json")
  assert_match(/damaged: 2 of its lines cannot be used, first line 3;/, result.err)
  assert_equal [2, 80, 80, 0], row_of(result.out, 'a\b.rb:1')
end

Heaps::MAIN.zip([1, 5, 300]) do |version, count|
  KTAP.test "on #{version}, dump_all(since:) of #{count} objects is counted, and none is garbage" do
    write_dumps version, "recent", count
    parcels = "(STRUCT of class #{parcel_class})"
    %w[second.json traced.json].each do |file|
      summary = of_recent("summary", "-i", file).out
      assert_equal [count + 9] * 2, row_of(summary, parcels).values_at(0, 3)
      # One of the two in the cycle is enough to hold the other.
      assert_match(/\A#{count + 9} of #{count + 9} may be held like this:\n\(outside the dump\) → /,
                   of_recent("why", parcel_class, "-i", file).out)
      assert_match(/^#{count + 7} of \d+ may be held like this:\n.* \(STRUCT .* → String "parcel"/,
                   of_recent("why", "String", "-n", 99, "-i", file).out)
    end
    diff = rprofctl!("diff", "first.json", "second.json").out
    assert_equal [9, 360, 640, count + 9], row_of(diff, parcels)
  end
end

KTAP.test "a partial dump says no to nothing that the rest of the heap could have" do
  write_dumps "3.1", "recent", 5
  parcel = dump_lines("first.json").find { _1["type"] == "STRUCT" }["address"]
  source = %w[-i first.json]
  assert_match(/\A\(outside the dump\) → \(STRUCT/, of_recent("why", parcel, *source).out)
  assert_match(/by:\n  nothing here, but perhaps objects outside the dump\n\z/,
               of_recent("refs", parcel, "--to", *source).out)
  assert_match(/is a live object/, of_recent("valid", parcel, *source).out)
  assert_match(/the rest of the heap may/, of_recent("valid", parcel_class, *source, status: 1).err)
  assert_match(/may lack .* the class/, of_recent("why", "Parcel", *source, status: 1).err)
  assert_match(/lists no roots/, of_recent("roots", *source, status: 1).err)
  [%w[whole.json first.json], %w[first.json whole.json]].each do |files|
    result = rprofctl("diff", *files)
    assert_equal [1, ""], [result.status, result.out]
    assert_match(/cannot be compared with part of one.* -i first.json$/, result.err)
  end
end

KTAP.test "dump_all(since:) without tracing is told why it has no objects" do
  execute!(*Ruby.stripped("3.4").command("-robjspace", "-e", <<~RUBY))
    File.open("none.json", "w") { ObjectSpace.dump_all(output: _1, since: 1) }
  RUBY
  assert_refused heap("summary", "-i", "none.json"), 1, /whose allocation was traced/
end

KTAP.test "of a dump that was cut or filtered, nothing is called garbage" do
  child = start_heap("commands")
  ask child, "keep", 50
  ask child, "dump_all", "ruby.json"
  heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
  kept = ask(child, "address", "Commands::KEPT")
  theirs, ours = %w[ruby.json our.json].map { File.readlines(_1, mode: "rb") }
  [theirs.grep_v(/"ROOT"/), theirs.grep(/"STRUCT"/).first(1), theirs.grep_v(/"type":"ARRAY"/),
   theirs.first(theirs.size / 2), ours.first(ours.size / 2),
   ours.grep_v(/\A\{"address":"#{kept}"/)].each do |lines|
    File.binwrite("part.json", lines.join)
    result = heap("summary", "-i", "part.json")
    assert_match(/\Arprofctl: part.json (?:was cut short|is of part of a heap)/, result.err)
    assert_equal [1, nil], [result.status, result.out[/garbage|unreached/]]
  end
  summary = heap("summary", "-i", "part.json").out
  assert_equal [50, 2000, 4000, 50], row_of(summary, "Commands::Entry")
end

KTAP.test "each query reads a gzipped dump, from a file or a pipe, and a gzipped capture" do
  child = start_heap("commands")
  ask child, "keep", 50
  heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
  kept = ask(child, "address", "Commands::KEPT")
  zipped = gzip("our.json")
  [%w[dump], %w[summary], %w[roots], %w[why Commands::Entry], ["refs", kept], ["valid", kept]]
    .each { assert_equal heap!(*_1, "-i", "our.json"), heap!(*_1, "-i", zipped) }
  piped = execute!("sh", "-c", 'cat "$1" | "$0" heap summary -i -', Paths::RPROFCTL, zipped)
  assert_equal heap!("summary", "-i", "our.json"), piped.out
  assert_equal rprofctl!("diff", "our.json", "our.json").out,
               rprofctl!("diff", zipped, "-", in: zipped).out

  capture = Capture.new
  capture.full("alloc", [Capture.frame("Cart#add", "cart.rb", 3)], 1,
               { address: Capture.address(Integer(kept)), class: Capture.word("Array"), bytes: 40,
                 generation: 9, id: 1 }, thread: [child.pid, child.pid, "main"])
  assert_match(/allocated at cart.rb:3 in Cart#add/,
               heap("why", kept, "-i", zipped, "--capture", gzip(capture.save)).out)
end

KTAP.test "a gzipped dump that is cut or corrupt says which" do
  ask start_heap("commands"), "dump_all", "ruby.json"
  bytes = File.binread(gzip("ruby.json"))
  cut = [5, bytes.size / 2, bytes.size - 1].map { [bytes[0, _1], /cut short/] }
  [*cut, [bytes.dup.tap { _1.setbyte(-5, ~_1.getbyte(-5)) }, /corrupt/]].each do |bad, reason|
    File.binwrite("bad.gz", bad)
    result = heap("summary", "-i", "bad.gz")
    assert_match(/\Arprofctl: bad.gz cannot be read .* gzip data .*#{reason}.*\n\z/, result.err)
    assert_equal [1, nil], [result.status, result.out[/garbage/]]
    assert_refused rprofctl("diff", "bad.gz", "bad.gz"), 1, reason
  end
end

KTAP.test "each output is private, even over a file that was not" do
  child = start_heap("commands")
  heap! "dump", "-p", child.pid, "--pause", "-o", "our.json"
  kept = ask(child, "address", "Commands::KEPT")
  live = ["-p", child.pid]
  [["heap", "dump", *live], ["heap", "dump", *live, "--pause"], ["heap", "valid", kept, *live],
   %w[heap dump -i our.json], %w[heap roots -i our.json], %w[diff our.json our.json]].each do |args|
    File.write("out.txt", "old")
    File.chmod(0o666, "out.txt")
    File.open("out.txt") do |opened_before|
      rprofctl!(*args, "-o", "out.txt")
      assert_equal [0o600, "old"], [File.stat("out.txt").mode & 0o777, opened_before.read], args
    end
  end
end
