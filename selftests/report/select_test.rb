#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# How rprofctl dump selects, groups, annotates and merges.
# cost: 1

require_relative "helper"

def dump(*args) = parse_folded(rprofctl!("dump", "-f", "folded", *args).out)

def at(label, line, path = "/srv/app/cart.rb") = Capture.frame(label, path, line)

def in_gem(label, gem) = at(label, 1, "/var/lib/gems/3.1.0/gems/#{gem}/lib/x.rb")

def threads
  Capture.new.sample(%w[a], thread: [1, 10, "puma srv 1"]).sample(%w[b], thread: [1, 11, "[x]"])
         .sample(%w[c], thread: [2, 20, "puma srv 2"]).sample(%w[d], thread: [3, 30, nil]).save
end

def cart
  block = at("block in Shop::Cart#total", 3)
  total = ->(line) { at("Shop::Cart#total", line) }
  Capture.new.sample([total[2]], count: 1).sample([total[3], Capture.cfunc("Array#sort")], count: 2)
         .sample([total[3], Capture.cfunc("Array#sum"), block], count: 3)
         .sample([total[20], at("Tax.subtotal", 1, "tax.rb")], count: 4).save
end

KTAP.test "--pid and --thread keep some threads" do
  path = threads
  { %w[-p 1] => "ab", ["--pid", "2, 3"] => "cd", %w[-p 1 -p 3] => "abd", %w[--thread 30] => "d",
    %w[--thread [x]] => "b", %w[--thread puma*] => "ac", %w[--thread puma* -p 2] => "c",
    %w[--thread 10 --thread 20] => "ac" }.each do |args, expected|
    assert_equal expected, dump(path, *args).keys.join, args.join(" ")
  end
  assert_match(/\Acpu: 2 samples of 4,/, rprofctl!("dump", path, "-p1").out)
end

KTAP.test "--from and --to count from the start, and cut a wait that crosses them" do
  capture = Capture.new.record(:start, 100 * SECOND, 1)
  4.times { |n| capture.sample(["s#{n}"], time: (100 + n) * SECOND) }
  capture.lost(1, time: 100 * SECOND)
  path = capture.full("wall", %w[w], 4 * SECOND, {}, time: 104 * SECOND).save
  assert_equal %w[s1 s2], dump(path, "-ecpu", "--from", "1", "--to", "3000ms").keys
  assert_equal ["s0", "(lost: ring_full)"], dump(path, "-ecpu", "--from=0", "--to=0.5s").keys
  assert_equal({ "w" => 1500 * MS }, dump(path, "-ewall", "--from=1.5", "--to=3"))
  assert_match(/past the end/, rprofctl!("dump", path, "--from=1m").err)
end

KTAP.test "--focus keeps the stacks through a method or its blocks, by any end of its name" do
  path = cart
  { "Shop::Cart#total" => 10, "Cart#total" => 10, "total" => 10, "Array#sort" => 2,
    "subtotal" => 4, "block in Shop::Cart#total" => 3 }.each do |name, count|
    assert_equal count, dump(path, "--focus", name).values.sum, name
  end
  assert_equal 6, dump(path, "--focus=sort", "--focus=subtotal").values.sum
end

KTAP.test "--lines tells a method's lines apart" do
  assert_equal({ "Shop::Cart#total (cart.rb:2)" => 1,
                 "Shop::Cart#total (cart.rb:3);Array#sort" => 2,
                 "Shop::Cart#total (cart.rb:20);Tax.subtotal (tax.rb:1)" => 4 },
               dump(cart, "--lines").reject { |stack, _| stack.include?("block") })
end

KTAP.test "--lines marks the lines past its limit, and keeps their samples" do
  path = "/#{'d' * 65_000}/cart.rb"
  capture = Capture.new.record(:function, 0, "total", path).record(:thread, *Capture::THREAD)
  cpu = capture.event("cpu")
  20_000.times do |id|
    capture.record(:frame, 0, 2 * (id + 1)).record(:stack, 0, 1, id).record(:sample, cpu, 2, 0, id)
  end
  result = report(capture.save, "--format=folded", "--lines", rlimit_as: 512 << 20, rlimit_cpu: 20)
  assert_equal ["", 0], [result.err, result.status]
  stacks = parse_folded(result.out)
  omitted = stacks.delete("total (cart.rb, line omitted)")
  assert_equal((1..2064).to_h { ["total (cart.rb:#{_1})", 1] }, stacks)
  assert_equal 20_000 - 2064, omitted
end

KTAP.test "--fold-gems makes one frame of each run in a gem, with the C methods that it calls" do
  each = Capture.cfunc("Array#each")
  rack = [in_gem("A#call", "rack-3.0.8"), each, in_gem("B#call", "rack-3.0.8")]
  capture = Capture.new.sample(["main", *rack, in_gem("C#call", "puma-6.0"), "app", each])
  capture.sample(["main", *rack, each]).sample(["main", rack[0]])
  capture.sample([at("mine", 1, "/home/me/gems/lib/mine.rb")])
  assert_equal({ "main;[gem rack-3.0.8]" => 2, "mine" => 1,
                 "main;[gem rack-3.0.8];[gem puma-6.0];app;Array#each" => 1 },
               dump(capture.save, "--fold-gems"))
end

KTAP.test "--group-by splits by a field, by pid or by thread" do
  capture = Capture.new
  ["x", 5, "x", nil].each { |sku| capture.full("add", %w[a b], 1, { sku: }) }
  path = capture.full("add", [], 1, { sku: "x" }).save("calls.data")
  assert_equal({ 'sku="x"' => 1, 'sku="x";a;b' => 2, "sku=5;a;b" => 1, "sku=nil;a;b" => 1 },
               dump(path, "--group-by", "sku"))
  assert_match(/ group\n +60.0% +3  sku="x"\n +20.0% +1  sku=5\n/,
               rprofctl!("dump", path, "--group-by=sku").out)
  assert_equal %w[pid=1;a pid=1;b pid=2;c pid=3;d], dump(threads, "--group-by=pid").keys
  assert_includes dump(threads, "--group-by=thread").keys, "thread=30;d"
end

KTAP.test "each further --group-by splits the groups, and text ranks the combinations" do
  capture = Capture.new
  [["x", 1], ["x", 2], ["y", 2], ["x", 2]].each do |sku, pid|
    capture.full("add", %w[a], 1, { sku: }, thread: [pid, pid, "main"])
  end
  options = [capture.save, "--group-by=sku", "--group-by=pid", "--group-by=sku"]
  assert_equal({ 'sku="x";pid=1;a' => 1, 'sku="x";pid=2;a' => 2, 'sku="y";pid=2;a' => 1 },
               dump(*options))
  assert_equal [%w[50.0 x 2], %w[25.0 x 1], %w[25.0 y 2]],
               rprofctl!("dump", *options).out.scan(/([\d.]+)% +\d+  sku="(.)" pid=(\d)$/)
  assert_refused rprofctl("dump", *options, "--group-by=colour"), 2, /no field 'colour'/
  assert_refused rprofctl("dump", *options, *("a".."g").map { "--group-by=#{_1}" }), 2, /than 8/
end

KTAP.test "each further -e adds an event" do
  path = %w[a b c].reduce(Capture.new) { |capture, event| capture.sample(%w[m], event:) }.save
  assert_equal %w[a c], records(path, "-ea", "-ec").map { _1["event"] }
  assert_refused rprofctl("dump", path, "-ez", "-ea"), 2, /no event 'z'/
end

KTAP.test "no option's second value replaces its first" do
  path = threads
  { ["dump", path] => %w[-f -o --from --to --annotate --source],
    ["diff", path, path] => %w[--normalise], %w[inspect] => %w[-p], %w[snapshot] => %w[-f],
    %w[heap summary] => %w[-p -i -o -n --capture],
    %w[record -a] => %w[-F -c -d -o -f --max-size --max-overhead --every --keep --max-memory --push
                        --push-format --token-file --ca-file --tenant --spool --slower-than],
    %w[record -a -ewall] => %w[--as --slower-than], %w[start -a] => %w[-o -d],
    %w[trace -a] => %w[-o --frames], %w[top -a] => %w[-o] }.each do |command, options|
    options.each do |option|
      assert_refused rprofctl(*command, option, 1, option, 2), 2, /--[a-z-]+ is given twice/
    end
  end
  assert_refused rprofctl("dump", path, "-o", "a", "--file", "b"), 2, /--output is given twice/
  assert_refused report("--trace", "--top", path), 2, /give one/
end

KTAP.test "an option may come again with its value, or for another event" do
  rprofctl! "dump", threads, "-ftext", "--format=text", "--lines", "--lines"
  rprofctl! "record", "--explain", *%w[--slower-than 1 -ewall --as a --slower-than 2 --if true
                                       --if false -egc --as b --slower-than 3]
  rprofctl! "record", "--explain", "--label", "a=1", "--label", "b=2"
  rprofctl! "top", "--explain", "--focus=a", "--focus=b"
end

KTAP.test "the deepest stack takes a group and a tag, in every format" do
  path = Capture.new.full("raise", ["deep"] * 65_536, 1, { class: word("E") }).save
  FORMATS.each { |format| rprofctl! "dump", path, "-f", format, "--group-by=class", "-o/dev/null" }
  assert_equal [65_538], (dump(path, "--group-by=class").keys.map { _1.count(";") + 1 })
end

KTAP.test "--annotate prints the source beside each line's shares" do
  FileUtils.mkdir_p("checkout/app")
  File.write("checkout/app/cart.rb", (1..22).map { |n| "\tline #{n}\r\n" }.join.sub("1", "\e[2J"))
  assert_equal <<~TEXT, rprofctl!("dump", cart, "--annotate=Cart#total", "--source=checkout").out
    cpu: 10 samples, 100.0 ms in all

       self   total       time  line  /srv/app/cart.rb
                                   1   line \\x1B[2J
      10.0%   10.0%    10.0 ms     2   line 2
      50.0%   50.0%    50.0 ms     3   line 3
    #{(4..7).map { |n| "#{n.to_s.rjust(32)}   line #{n}" }.join("\n")}
                                 ...
    #{(16..19).map { |n| "#{n.to_s.rjust(32)}   line #{n}" }.join("\n")}
       0.0%   40.0%    40.0 ms    20   line 20
                                  21   line 21
                                  22   line 22
  TEXT
end

KTAP.test "--annotate gives the figures alone where the source is no regular file" do
  File.mkfifo("fifo")
  result = rprofctl!("dump", Capture.new.sample([at("m", 7, "fifo")]).save, "--annotate=m")
  assert_match(/^ 100.0%  100.0% +10.0 ms +7\n\z/, result.out)
  assert_match(/cannot read fifo.*--source/, result.err)
  assert_refused rprofctl("dump", cart, "--annotate=sort"), 1, /annotate its caller/
end

KTAP.test "captures are merged by their names, whatever their ids and rates" do
  first = Capture.new.sample(%w[a b], count: 2, time: 30).lost(1).save("1.data")
  second = Capture.new.sample(%w[c], event: "calls", time: 10).sample(%w[a b], time: 20).lost(2)
  second = second.save("2.data")
  assert_equal({ "a;b" => 3, "(lost: ring_full)" => 3 }, dump(first, second, "-ecpu"))
  assert_equal [10, 20, 20, 30, 30, 30], (records(first, second).map { _1["time_ns"] })

  fast = Capture.new.tap { _1.event("cpu", period: MS) }.sample(%w[a b]).save("3.data")
  assert_equal 21 * MS, dump(first, fast)["a;b"]
end

KTAP.test "a process that many of the captures describe is listed once" do
  paths = Array.new(12) do |n|
    capture = Capture.new.record(:process, 7, "puma", "3.4.1")
    capture.record(:process, 8, n < 11 ? "ruby" : "rake", "3.4.1").save("#{n}.data")
  end
  assert_equal <<~TEXT, rprofctl!("dump", *paths).out
    pid 7, Ruby 3.4.1: puma
    pid 8, Ruby 3.4.1: ruby
    pid 8, Ruby 3.4.1: rake

    no samples
  TEXT
end

KTAP.test "more captures are merged than the soft limit lets a process open" do
  paths = [Capture.new.sample(%w[a]).save] * 100
  assert_equal "a 100\n", rprofctl!("dump", "-ffolded", *paths, rlimit_nofile: [64, 256]).out
end

KTAP.test "a merge overwrites none of its inputs, and names the one that is bad" do
  good = cart
  File.write("notes.txt", "precious")
  assert_refused rprofctl("dump", good, "notes.txt", "-o", "notes.txt"), 1, /being read/
  assert_refused rprofctl("dump", good, "notes.txt", "--file", "out.svg"), 1, /notes.txt is not/
  assert_refused rprofctl("dump", good, "missing"), 1, /cannot open missing/
  assert_equal ["precious", false], [File.read("notes.txt"), File.exist?("out.svg")]
end

KTAP.test "a selector that names nothing is refused, with what the capture has" do
  path = threads
  { %w[-p 9] => /no pid '9'.*: 1, 2, 3$/, %w[--thread x] => /'x'.*: puma srv 1, \[x\], .*, 30$/,
    %w[--focus Z#a] => /'Z#a'; did you mean: a$/, %w[--annotate zz] => /'zz'; rprofctl dump/,
    %w[--group-by sku] => /no field 'sku'.*: pid, thread, file, gem$/,
    %w[-p 1x] => /no list of pids/,
    %w[--from -1] => /no time/, %w[--to 1e3] => /no time/, %w[--to 0] => /leaves nothing/,
    %w[--from 2 --to 1] => /not before/, %w[--annotate a -f svg] => /writes text/,
    %w[--source .] => /add --annotate/, %w[--trace] => /unknown option --trace.*dump --help/,
    %w[--focus] => /--focus needs a value/ }.each do |args, message|
    assert_refused rprofctl("dump", path, *args), 2, message
  end
end

KTAP.test "-e takes a list, and -p the words of $(pgrep puma)" do
  events = %w[a b c].each_with_object(Capture.new) { |event, all| all.sample(%w[m], event:) }
  assert_equal %w[a c], records(events.save("events.data"), "-e", "a,c").map { _1["event"] }
  assert_equal [1, 3], records("-p", "1", "3", threads).map { _1["pid"] }.uniq.sort
end

# Intervals of ten minutes from 23:40 on 14 March 2026, UTC, with a sample in each minute.
def night
  FileUtils.mkdir_p("night/old.data")
  4.times do |n|
    start = Time.utc(2026, 3, 14, 23, 40) + (600 * n)
    capture = Capture.new.record(:start, SECOND, start.to_i * SECOND)
    10.times do |minute|
      name = (start + (60 * minute)).strftime("%H:%M")
      capture.sample([name], time: (31 + (60 * minute)) * SECOND)
    end
    capture.save("night/#{n}.data", time: 601 * SECOND)
  end
  %w[notes.txt .partial.data].each { File.write("night/#{_1}", "no capture") }
  "night"
end

def minutes(*args, zone: "UTC")
  parse_folded(rprofctl!("dump", night, "-ffolded", *args, env: { "TZ" => zone }).out).keys.sort
end

KTAP.test "a directory stands for the captures in it" do
  assert_equal 40, minutes.size
  File.binwrite("night/4.data.gz", Zlib.gzip(File.binread("night/0.data")))
  assert_equal 50, folded("night/").values.sum
end

KTAP.test "--from and --to take clock times, across files and midnight" do
  assert_equal %w[00:00 23:58 23:59], minutes("--from=23:58", "--to=0:01")
  assert_equal %w[00:18 00:19], minutes("--from", "00:17:30.5")
  assert_equal %w[23:40], minutes("--from=23:00", "--to", "2026-03-14 23:41")
  assert_equal %w[00:19], minutes("--from=02:19", zone: "EET-2")
  ["2026-03-15T00:19:00Z", "2026-03-14 19:19:00 -0500", "00:19 UTC", "01:19+01:00"].each do |time|
    assert_equal %w[00:19], minutes("--from", time, zone: "EET-2"), time
  end
end

KTAP.test "a clock time that selects nothing is refused, with the capture's own" do
  { %w[--from 1:30] => /runs from 2026-03-14 23:40:00 UTC to 2026-03-15 00:20:00 UTC/,
    %w[--from 23:55 --to 23:50] => /is not before --to/,
    %w[--to 25:00] => /no time.*clock time/ }.each do |args, message|
    assert_refused rprofctl("dump", night, *args, env: { "TZ" => "UTC" }), 2, message
  end
  assert_refused rprofctl("dump", Capture.new.sample(%w[a]).save, "--to=9:00"), 2, /does not say/
end
