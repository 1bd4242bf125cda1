#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The callgrind format, as Valgrind's callgrind_annotate reads it.

require_relative "helper"

def annotate(path, *options)
  execute!(Paths::REPORT, path, "-o", "test.callgrind")
  result = execute!("callgrind_annotate", "--threshold=100", "--show-percs=no", *options,
                    "test.callgrind")
  assert_equal "", result.err, "stderr"
  result.out
end

def costs(text)
  text[/file:function.*/m].scan(/^ *([\d,]+)  (\S.*)$/).to_h { [_2, _1.delete(",").to_i] }
                          .select { |_, cost| cost.positive? }
end

KTAP.test "self and total are those of random recursive stacks" do
  random = Random.new(2)
  methods = %w[x.rb y.rb].product(%w[a b c])
  stacks = Array.new(300) { Array.new(random.rand(1..8)) { methods.sample(random:) } }
  path = stacks.each_with_object(Capture.new) do |stack, all|
    all.sample(stack.map { |file, label| Capture.frame(label, file, random.rand(3)) })
  end.save
  assert_equal stacks.map { _1.last.join(":") }.tally, costs(annotate(path))
  assert_equal stacks.flat_map { |stack| stack.uniq.map { _1.join(":") } }.tally
                     .merge("???:(all)" => 300),
               costs(annotate(path, "--inclusive=yes"))
end

KTAP.test "the source's lines get their costs, and the head has the loss" do
  File.write("cart.rb", "def total\n  sum += 1\n  items.sort\nend\n")
  capture = Capture.new.sample([Capture.frame("total", "cart.rb", 2)], count: 7).lost(2).sample([])
  capture.sample([Capture.frame("total", "cart.rb", 3), Capture.cfunc("Array#sort")], count: 12)
  text = annotate(capture.save, "--auto=yes")
  assert_match(/lost 2 samples.*^Events shown: +Samples$.*^ *20 +PROGRAM TOTALS/m, text)
  assert_match(/^ *7 +sum \+= 1\n.*items.sort\n *12 +=> \?\?\?:Array#sort/, text)
end

KTAP.test "waits weigh nanoseconds, and odd names stay on their lines" do
  wait = Capture.new.full("wall", %w[a], 1500, { state: word("gvl") })
  assert_match(/Events shown: +Nanoseconds.*^ *1,500 +\?\?\?:\[GVL\]/m, annotate(wait.save))
  assert_equal ODD_NAMES.size, costs(annotate(odd_capture.save).scrub).values.sum
end
