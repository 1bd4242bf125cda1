#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# --live ranks what has outlived a collection, and follows objects through a fleet's files.
# cost: 2

require_relative "fleet"

# A capture of alloc and free, in which each entry comes a millisecond after the last.
class Diary < Capture
  def initialize(start = 0, boot: 0, heap: start)
    super()
    record(:start, @time = start, boot + start + 1)
    event("alloc", %i[address class bytes generation id])
    event("free", %i[address id])
    event("move", %i[address id])
    event("free:collected", %i[started finished], type: "collected")
    event("free:exit", %i[heir inherited last], type: "exit")
    @heap = heap
  end

  def alloc(id, site, generation, pid: 1)
    note("alloc", pid, { address: place(id), class: nil, bytes: 40, generation:, id: }, [site])
  end

  def free(id, pid: 1) = note("free", pid, { address: place(id), id: })

  def move(id, address) = note("move", 1, { address: Capture.address(address), id: })

  def collected(started, finished = started, pid: 1)
    note("free:collected", pid, { started:, finished: })
  end

  def ends(pid, **will) = note("free:exit", pid, { heir: 0, inherited: 0, last: 0, **will })

  def wait(seconds) = tap { @time += (seconds * SECOND).round }

  private

  def place(id) = Capture.address(@heap + (40 * id))

  def note(name, pid, fields, frames = [])
    full(name, frames, 1, fields, time: @time + MS, thread: [pid, pid, "main"])
  end
end

def live(*captures)
  paths = captures.map { _1.is_a?(Capture) ? _1.save : _1 }
  folded(*paths, "--live")
end

def server
  diary = Diary.new.alloc(1, "leak", 3).alloc(2, "bloat", 3, pid: 2)
  diary.collected(4).collected(4, pid: 2)
  (3..5).each { diary.alloc(_1, "fresh", 4) }
  (6..9).each { diary.alloc(_1, "garbage", 4, pid: 2) }
  diary.ends(2)
end

# The files that a fleet makes of these sessions, with intervals of a second.
def cut(*diaries)
  child = fleet("--output", "out")
  diaries.each { child.write(File.binread(_1.save)) }
  assert_equal 0, child.finish.status
  Dir["out/rprof-*"]
end

KTAP.test "survivors come first, and the young and those of ended processes apart" do
  path = server.save
  sections = export(path, "text", "--live").scan(/^(alloc\w*):.*?for (\d+).*?in '(\w+)'/m)
  assert_equal [%w[alloc 1 leak], %w[alloc_ended 1 bloat], %w[alloc_young 3 fresh],
                %w[alloc_ended_young 4 garbage]], sections
  assert_equal({ "leak" => 1, "[process ended];bloat" => 1, "[young];fresh" => 3,
                 "[young, process ended];garbage" => 4 }, live(path))
  assert_equal ["alloc"] * 9, parse_jsonl(export(path, "jsonl", "--live")).map { _1["event"] }
  FORMATS.each do |format|
    text = readable(execute!(Paths::REPORT, path, "--live", "--bytes", "-ealloc", "-f", format).out)
    assert_match(/young/, text, format)
    assert_match(/garbage/, text, format)
  end
end

KTAP.test "a diff compares each cohort with its like" do
  report = execute!(Paths::REPORT, "--diff", "--live", Diary.new.alloc(1, "fresh", 4).save("a"),
                    server.save).out
  assert_equal [%w[alloc 0 1], %w[alloc_ended 0 1], %w[alloc_young 1 3], %w[alloc_ended_young 0 4]],
               report.scan(/^(\w+): (\d+) -> (\d+)/)
end

KTAP.test "no report shows the records of collections and exits" do
  path = server.save
  assert_equal %w[alloc], parse_jsonl(export(path, "jsonl")).map { _1["event"] }.uniq
  assert_equal %w[alloc free move], export(path, "text").scan(/^(\S+): /).flatten
  assert_refused report(path, "-e", "free:exit"), 2, /one of: alloc, free, move$/
end

KTAP.test "a collection counts once its sweep is over" do
  made = -> { Diary.new.alloc(1, "a", 3).alloc(2, "x", 3).alloc(3, "x", 3) }
  { made.call.collected(4, 3) => "[young];a", made.call.collected(4) => "a",
    made.call.alloc(4, "x", 4) => "[young];a", made.call.alloc(4, "x", 5) => "a",
    made.call.free(2).free(3).alloc(4, "x", 4) => "a",
    made.call.free(2).alloc(4, "x", 4).free(3) => "[young];a",
    made.call.free(2).collected(4, 3) => "[young];a",
    made.call.collected(9, pid: 2) => "[young];a" }.each_with_index do |(diary, stack), index|
    assert_includes live(diary).keys, stack, "case #{index}"
  end
end

KTAP.test "an heir keeps what it inherited alive, and a reused pid does not" do
  diary = Diary.new.alloc(1, "inherited", 3).alloc(2, "later", 3).ends(1, heir: 2, inherited: 1)
  diary.collected(4, pid: 2).alloc(3, "reused", 0).collected(9)
  assert_equal({ "inherited" => 1, "[young, process ended];later" => 1, "reused" => 1 },
               live(diary))
  assert_equal({ "a" => 1 }, live(Diary.new.alloc(1, "a", 3).collected(4).ends(1).ends(1, last: 1)))
end

KTAP.test "a fleet's files, in any order, give what one capture gives" do
  random = Random.new(7)
  diary = Diary.new(origin)
  held = {}
  (1..600).each do |id|
    diary.wait(0.01).alloc(id, held[id] = %w[a b c].sample(random:), id / 100)
    diary.move(held.keys.sample(random:), 8 * id)
    diary.free(held.keys.sample(random:).tap { held.delete(_1) }) if random.rand < 0.7
  end
  files = cut(diary.collected(7))
  whole = export("test.data", "jsonl", "--live")
  assert files.size > 5, "few files"
  [files, files.reverse, files.shuffle(random:)].each do |order|
    assert_equal held.values.tally, live(*order)
    assert whole == export(order[0], "jsonl", "--live", *order.drop(1)), "other objects"
  end
end

KTAP.test "a session's ids are its own, and what its successor does not follow is apart" do
  first = Diary.new(origin).alloc(1, "old", 1).alloc(2, "gone", 1, pid: 2).collected(2).wait(1.5)
  second = Diary.new(at(1.503)).alloc(1, "new", 2).alloc(2, "kept", 2).wait(1).free(1).collected(3)
  files = cut(first, second)
  expected = { "[no longer followed];old" => 1, "[young];gone" => 1, "kept" => 1 }
  assert_equal [expected, expected], [live(*files), live(*files.reverse)]
end

KTAP.test "what a missing file may have freed is apart" do
  diary = Diary.new(origin).alloc(1, "unknown", 1).alloc(2, "freed", 1).wait(1).free(1).wait(1)
  files = cut(diary.free(2).alloc(3, "kept", 2).collected(3))
  assert_equal({ "[no longer followed];unknown" => 1, "kept" => 1 }, live(files[0], files[2]))
end

KTAP.test "intervals that name no session are joined by their times, and machines kept apart" do
  first = Diary.new(SECOND).alloc(1, "freed", 1).alloc(2, "kept", 1).save("1", time: 2 * SECOND)
  second = Diary.new(2 * SECOND, heap: SECOND).free(1).alloc(3, "fresh", 3).save("2")
  other = Diary.new(9 * SECOND, boot: 100 * SECOND).alloc(2, "elsewhere", 1).free(1).save("3")
  expected = { "kept" => 1, "[young];fresh" => 1, "[young];elsewhere" => 1 }
  assert_equal [expected, expected], [live(first, second, other), live(other, second, first)]
end
