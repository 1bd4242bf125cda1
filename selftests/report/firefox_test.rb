#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The firefox format, as the Firefox Profiler's own command-line front end reads it.
#
# Its web front end is not tested.
# cost: 14

require_relative "viewers"

# It asks for 24, and all that is used here runs on 20.
OLDEST_NODE = 20

def start_profiler(*args)
  launch("node", "#{reader('profiler-cli@0.10.0')}/dist/profiler-cli.js", *args,
         "--session", "test", env: { "PROFILER_CLI_SESSION_DIR" => Dir.pwd })
end

def ask(*args)
  result = start_profiler(*args, "--json").finish
  assert result.status.zero?, "#{args.join(' ')}: #{result}#{result.out}"
  JSON.parse(result.out)
end

# `load` would give its daemon half a second to start, and then leave it running for good.
def load_profile(capture, *args)
  File.write("profile.json", export(capture, "firefox", *args))
  daemon = start_profiler("--daemon", File.expand_path("profile.json"))
  version = execute!("node", "--version").out[/\d+/].to_i
  KTAP.missing "needs Node.js #{OLDEST_NODE} or later" if version < OLDEST_NODE

  wait_until("the profile is loaded") do
    log = File.exist?("test.log") ? File.read("test.log") : ""
    assert process_state(daemon.pid) != "Z" && !log.match?(/error|fail/i), "not loaded: #{log}"
    log.include?("Profile loaded")
  end
end

def threads = ask("thread", "list", "--sort", "index")["threads"]

# By name, the self and total weight.
def functions(thread)
  ask("thread", "functions", "--thread", "t-#{thread}", "--include-idle", "--limit", 100)
    .fetch("functions")
    .to_h { [_1["nameWithLibrary"], _1.values_at("selfSamples", "totalSamples").map(&:round)] }
end

def markers(thread)
  ask("thread", "markers", "--thread", "t-#{thread}", "--list")["flatMarkers"]
end

def facts(marker)
  [marker["name"], marker["start"].round, marker["duration"]&.round,
   marker["fields"].to_h { _1.values_at("label", "formattedValue") }]
end

KTAP.test "threads have call trees for cpu and wall, and markers for the rest" do
  load_profile Service.capture
  assert_equal ["main 412: wall", "web: cpu", "web: wall", "jobs: cpu", "jobs: wall"],
               (threads.map { _1["name"] })
  assert_equal({ "puma-6.4.2!Puma::Server#serve" => [0, 700], "parse" => [400, 400],
                 "draw" => [0, 300], "ERB#escape" => [300, 300] }, functions(1))
  categories = ask("thread", "samples", "--thread", "t-2")["categoryBreakdown"]["categories"]
  assert_equal({ "Application" => 4000, "Standard library" => 3000, "GVL wait" => 2000,
                 "I/O wait" => 1000 }, categories.to_h { [_1["name"], _1["samples"].round] })

  pause, = markers(1)
  assert_equal ["gc", 2000, 200, { "cycle" => "7", "major" => "true" }], facts(pause)
  assert_equal %w[parse Puma::Server#serve],
               (ask("marker", "stack", pause["handle"])["stack"]["frames"].map { _1["name"] })
  assert_equal [["raise", 4500, nil, { "class" => "KeyError", "message" => '"no id"' }]],
               (markers(3).map { facts(_1) })
end

KTAP.test "an idle thread's one long sleep is in every range of time" do
  load_profile Service.capture, "-e", "wall"
  assert_equal [0, 10_000], functions(0)["Kernel#sleep"]
  ask "zoom", "push", "2.995,4.995"
  assert_equal [0, 2000], functions(0)["Kernel#sleep"]
end

KTAP.test "an event of markers has a call tree when it is alone" do
  load_profile Service.capture, "-e", "raise"
  assert_equal({ "work" => [0, 1], "parse" => [0, 1], "[KeyError]" => [1, 1] }, functions(0))
end

KTAP.test "an empty capture opens" do
  load_profile Capture.new
  assert_equal({}, functions(0))
end

KTAP.test "loss is a marker, and is in the profile's notes with the notices" do
  load_profile Capture.new.lost(25).notice("JIT code is not seen")
  assert_equal [["lost", 0, nil, { "samples" => "25", "event" => "cpu", "reason" => "ring_full" }]],
               (markers(0).map { facts(_1) })
  notes = ask("profile", "meta")["extra"].first["entries"].map { _1["formatted"] }
  assert_match(/\Acpu: no samples\|lost 25 samples.*\|JIT code is not seen\z/, notes.join("|"))
end

KTAP.test "10,000 frames are all there" do
  load_profile deep_capture
  assert_equal Viewers::DEPTH, ask("thread", "samples")["heaviestStack"]["frameCount"]
  assert_equal({ "main" => [0, 3], "deep" => [0, 3], "leaf" => [3, 3] }, functions(0))
end

KTAP.test "a tid that two processes have had names one thread only" do
  capture = [[1, 5], [1, 6], [2, 5]].reduce(Capture.new) { _1.sample(%w[a], thread: [*_2, nil]) }
  assert_equal [5, 6, "5.2"], (JSON.parse(export(capture, "firefox"))["threads"].map { _1["tid"] })
end

KTAP.test "odd names stay text, and threads that share a tid stay apart" do
  capture = odd_capture
  ODD_NAMES.each { capture.sample([_1], thread: [1, 1, "all"]) }
  load_profile capture
  shown = ODD_NAMES.map { as_shown(_1) }
  assert_equal nil, File.read("profile.json").chomp[CONTROLS]
  assert_equal shown.sort, functions(0).keys.sort
  found = threads
  assert_equal ["all", *shown], (found.map { _1["name"] })
  assert_equal found, (found.uniq { _1["tid"] })
end
