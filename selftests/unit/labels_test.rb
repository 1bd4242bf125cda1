#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Every kind of bytecode has the label, the path and the line that caller_locations gives it.
# cost: 5
# make: tools

require_relative "../lib/targets"

# Before 3.4 Ruby names no owner, and rprof does.
OWNER = /(?<=\A|in )[A-Z][\w:]*[#.](?=[^ ]+\z)/

Ruby.series.each do |version|
  KTAP.test "nested blocks, clauses and evals are exact on stripped #{version}" do
    ruby = Ruby.stripped(version)
    child = launch(*ruby.command(workload("iseq_kinds")))
    lines = Enumerator.produce { child.gets }.take_while { _1 != "ready" }
    expected = lines.to_h { |line| line.split("\t").then { |name, *frames| [name, frames] } }
    assert expected.size > 600, "only #{expected.size} nests"

    threads = parse_jsonl(rprofctl!("snapshot", "-p", child.pid, "-f", "jsonl").out)
    seen = threads.to_h do |thread|
      frames = thread["frames"].drop_while { _1["label"] != "Object#hold" }.drop(1).map do |frame|
        label = ruby.before?("3.4") ? frame["label"].sub(OWNER, "") : frame["label"]
        "#{frame['path']}:#{frame['line']}:#{label}"
      end
      [thread["thread"], frames]
    end
    wrong = expected.keys.reject { |name| seen[name] == expected[name] }
    assert_equal expected[wrong.first], seen[wrong.first], "#{wrong.size} wrong: #{wrong.first(9)}"
  end
end
