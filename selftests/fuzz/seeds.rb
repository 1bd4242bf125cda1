# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The inputs that each fuzzer starts from. Each fuzzer's source says what its choices mean.

require "json"
require "tmpdir"
require_relative "../lib/rubies"
require_relative "../report/capture"

# Each method but the first few is named after a fuzzer, and returns its seeds.
module Seeds
  FUZZERS = %w[expression capture dump machine heap layout unwind walker].freeze
  SCRIPT = "#{__dir__}/subject.rb".freeze
  VERSIONS = Ruby.versions(%w[3.4 2.6], Ruby.series - [Ruby.debian.version]).freeze
  RUBIES = [Ruby.debian, *VERSIONS.map { Ruby.conda(_1) }].select { File.executable?(_1.path) }
  # Of subject.rb's variables, and of machine.c's fields.
  EXPRESSIONS = File.readlines("#{__dir__}/expressions.txt", chomp: true, encoding: "UTF-8").freeze
  NO_PATCHES = "\0"

  class << self
    def arguments(name)
      ["--fuzzer=#{name}", "--script=#{SCRIPT}", *RUBIES.map { "--ruby=#{_1.path}" }]
    end

    # Returns the paths.
    def write(name, directory)
      public_send(name).each_with_index.map do |seed, number|
        "#{directory}/seed-#{number}".tap { File.binwrite(_1, seed) }
      end
    end

    def expression
      [*EXPRESSIONS.map { input([5, 1], _1) },
       *EXPRESSIONS.each_slice(9).map { |a, b, c| input([2, 0, 2], "#{a}\0x=#{b}\0y = #{c}") }]
    end

    def capture
      real = Dir["#{Paths::ROOT}/selftests/report/captures/*.data"].map { File.binread(_1) }
      Array.new(21) do |mode|
        [input([mode], recorded), input([mode, 2, 2 + (mode % 6), mode % 2], recorded),
         input([mode, 3 + (mode % 7), mode], recorded + recorded(3)),
         input([mode, 0, mode, 1], recorded + recorded(3)), input([mode, 10, 9], recorded),
         *real.map { input([mode], _1) }]
      end.flatten
    end

    def dump
      [*HeapSample.both, HeapSample::UNESCAPED].flat_map do |lines|
        births = recorded(1, lines.scan(/^\{"address":"0x(\h+)", "type":"OBJECT"/).flatten)
        Array.new(10) { [input([_1, 20], lines), input([_1, 3, 1], lines.b + births)] } +
          [input([5], lines.sub('"address":"', "\"address\":\"\e"))]
      end.flatten
    end

    def machine
      EXPRESSIONS.each_with_index.flat_map do |text, at|
        [0, 1, 8].map { input([at + _1, _1, 32 + (at % 32)], NO_PATCHES + text) }
      end
    end

    # All objects of each Ruby, three at a time; and its roots, pages and whole dump.
    def heap
      each_ruby { |ruby| Array.new(90) { input([ruby, 255, *(3 * _1).divmod(256).reverse]) } } +
        each_ruby { |ruby| [1, 2].map { input([ruby, _1]) } } + [input([0, 0])]
    end

    def layout
      all = "#{NO_PATCHES}#{EXPRESSIONS.grep(/\A[a-z]+[.\[]/).map { "(#{_1}).nil?" }.join(' | ')}"
      each_ruby do |ruby|
        [input([ruby, 2, 3, 0, 0, 0]), input([ruby, 3, 33, 0, 0, 0]), input([ruby, 1, 0, 0, 0, 2]),
         input([ruby, 0, 0, 0, 0, 1], all), input([ruby, 0, 0, 0, 0, 3]),
         input([ruby, 0, 0, 0, 255, 2]),
         *Array.new(12) { input([ruby, 255, 21 * _1, 0, 0, 2]) }]
      end
    end

    # A table with each kind of rule, over words that are addresses, small numbers and iseqs' flags.
    def unwind
      random = Random.new(1)
      rules = Array.new(8) { |kind| [16, -16, kind, 8].pack("lsCC") }
      table = [8, 128].pack("LL") + rules.join + Array.new(128) { 32 * _1 }.pack("L*") +
              Array.new(128) { [1, 1, 1, _1 % 8][random.rand(4)] }.pack("S*")
      Array.new(40) do
        words = Array.new(128) { [random.rand(0x2000), random.rand(4), 0x701a].sample(random:) }
        input(random.bytes(5).bytes, [table.size].pack("S") + table + words.pack("Q*"))
      end
    end

    def walker
      each_ruby do |ruby|
        Array.new(6) { |thread| [1, 162, 71].map { input([ruby, thread, _1, 200, 5, thread]) } }
      end
    end

    private

    def input(choices, body = NO_PATCHES) = choices.pack("C*").ljust(6, "\0") + body.b

    def each_ruby(&) = RUBIES.each_index.map(&).flatten

    def recorded(...) = CaptureSample.bytes(...)
  end
end

# A small capture that has each type of record, event and value.
module CaptureSample
  MS = 1_000_000
  COMMANDS = ["ruby -W0 -I lib bin/bundle exec rake db:seed KEY=x",
              "puma 6.4 (tcp://a:b@[::]:80,unix:///run/s?x=1) [shop] token x"].freeze

  class << self
    def bytes(scale = 1, addresses = %w[7f00 7f28])
      capture = Capture.new.record(:start, 1, 1_700_000_000_000 * MS)
      capture.record(:process, 412, COMMANDS[scale / 3], "3.4.1").record(:container, "c0ffee")
      stack = ["main", Capture.frame("Rack::Lint#call", "/gems/rack-3.0.1/lib/lint.rb", 9),
               Capture.cfunc("Array#each")]
      capture.sample(stack, count: scale).sample(["main"], thread: [413, 0, "wörker"])
      %w[native kernel gc unknown].each { capture.sample([Capture.frame(_1, nil, 0, kind: _1)]) }
      happenings(capture, interleaved(capture, stack), scale)
      allocations(capture, stack, addresses.first(3))
      requests(capture, stack)
      fates(capture.record(:interval, 1).record(:recording, 0, MS, 1800 * MS))
      capture.lost(3).notice("not seen", event: "wall").record(:sync, 1500 * MS)
      capture.record(:end, 2000 * MS).bytes
    end

    private

    def interleaved(capture, stack)
      vm, interpreter = %i[vm interpreter].map { Capture.native(_1.to_s, "libruby.so", part: _1) }
      extension = Capture.native("Oj::load(char*)", "/extensions/x86_64/3.1.0/oj-3.1/oj.c", 7)
      [extension, vm, *stack.flat_map { [_1, interpreter, vm] }, extension, vm]
        .tap { capture.sample([*_1, Capture.frame("sys_read", nil, 0, kind: "kernel")]) }
    end

    def happenings(capture, stack, scale)
      [%w[blocked io], %w[gvl], %w[running]].each_with_index do |words, at|
        fields = %i[state wait].zip(words.map { Capture.word(_1) }).to_h
        capture.full("wall", stack, scale * MS, fields, time: (at + 2) * 5 * MS)
      end
      capture.full("gc", stack, MS, { cycle: 7, major: true, reason: Capture.word("newobj") })
      capture.full("raise", stack, 1, { class: Capture.word("KeyError"), message: "no \e" })
      capture.event("method:Cart#add", %i[a b c d e], timed: true)
      capture.full("method:Cart#add", stack, MS,
                   { a: 1.5, b: :on, c: Capture.object("User"), d: Capture.unreadable("why"),
                     e: Capture::Value.new(6, "long", true) })
    end

    def requests(capture, stack)
      capture.record(:filter, capture.event("slow", type: "wall"))
      (1..4).each do |number|
        capture.context(number, "Orders#index", id: "a\e", trace_id: "t", span_id: "s")
        [%w[running], %w[blocked io], %w[running], %w[gvl]].each_with_index do |words, at|
          fields = %i[state wait].zip(words.map { Capture.word(_1) }).to_h
          capture.statement(("SELECT ?" if at == 1))
                 .full("wall", stack, number * MS, fields, time: ((number * 10) + at) * 10 * MS)
        end
      end
      capture.lost(1, event: "wall", time: 100 * MS).context
    end

    def allocations(capture, stack, addresses)
      addresses.each_with_index do |address, id|
        capture.full("alloc", stack, 100,
                     { class: Capture.word("Visit"), bytes: 40, id:, generation: 3,
                       address: Capture.address(address.hex) })
      end
      capture.full("free", [], 1, { id: 0 })
      capture.full("move", [], 1, { id: 1, address: Capture.address(addresses.first.hex) })
    end

    def fates(capture)
      capture.full("collected", [], 1, { started: 5, finished: 4 })
      capture.full("exit", [], 1, { heir: 413, inherited: 1, last: 0 })
      capture.full("exit", [], 1, { heir: 0, inherited: 0, last: 0 }, thread: [413, 0, "wörker"])
    end
  end
end

# Small heap dumps that are whole, cut from real ones.
module HeapSample
  # With the names that Ruby does not escape.
  UNESCAPED = <<~'DUMP'
    {"type":"ROOT", "root":"vm", "references":["0x10"]}
    {"address":"0x10", "type":"CLASS", "name":"a "b"", "references":["0x20"], "file":"c:\new
    line.rb", "line":1, "method":"say "hi"", "generation":1, "memsize":40}
    {"address":"0x20", "type":"OBJECT", "class":"0x10", "file":"a", "generation":1, "memsize":40}
    {"address":"0x30", "type":"DATA", "class":"0x90", "struct":"\", "file":"", "generation":2}
  DUMP

  class << self
    # What rprofctl writes of subject.rb's heap, and what Ruby itself does.
    def both
      script = "#{Paths::WORKLOADS}/heap/holders.rb"
      IO.popen(Ruby.debian.command("-W0", script), "r+") do |ruby|
        Dir.mktmpdir do |directory|
          ruby.puts "dump_all #{directory}/own"
          2.times { ruby.gets }
          ours = IO.popen([Paths::RPROFCTL, "heap", "dump", "--pause", "-p", ruby.pid.to_s], &:read)
          [ours, File.read("#{directory}/own")].map { cut(_1.force_encoding("UTF-8").scrub) }
        end
      end
    end

    private

    def cut(text)
      lines = text.lines.map { JSON.parse(_1) }
      kept = choose(lines.select { _1["address"] }.to_h { [_1["address"], _1] })
      lines.last["objects"] &&= kept.size
      lines.select { _1["root"] || kept.key?(_1["address"]) }.map { spell(prune(_1, kept)) }.join
    end

    # One object of each type, some Visits, and all on the way to them from their classes.
    def choose(objects)
      visit = objects.values.find { _1["name"] == "Visit" }["address"]
      visits = objects.values.select { _1["class"] == visit && _1["type"] == "OBJECT" }.first(3)
      named = objects.values.select { %w[Visit App Array Object].include?(_1["name"]) }
      holder = objects.values.find { _1["references"]&.include?(visits.first["address"]) }
      all = [*visits, *named, holder, *objects.values.uniq { _1["type"] }.first(8)]
      all.to_h { [_1["address"], _1] }
    end

    def prune(line, kept)
      at = (line["references"] || []).each_index.select { kept.key?(line["references"][_1]) }
      line.except("flags", "slot_size", "references_scanned").to_h do |key, value|
        next [key, value.values_at(*at.first(6))] if value.is_a?(Array)

        [key, value.is_a?(String) ? value[0, 40] : value]
      end
    end

    def spell(line) = "{#{line.map { |key, value| "\"#{key}\":#{value.to_json}" }.join(', ')}}\n"
  end
end
