#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Each built-in file gives the right labels in its real framework, and a mistake in a user's file is
# named. This runs the module's code from outside, on threads that are parked.
# make: labeller
# cost: 20

require_relative "../lib/depot"
require_relative "../lib/harness"

LABELLER = "#{Paths::BUILD}/unit/labeller".freeze
TRACE = %w[0af7651916cd43dd8448eb211c80319c b7ad6b7169203331].freeze

# For each part of the workload: the name, id, trace, span and statement of each parked thread.
PARTS = {
  "rack" => [["GET /cheap"], ["GET /"], ["POST /users/*", "abc", *TRACE]],
  "rails" => [["(before routing)"], %w[StallsController#view view],
              ["StallsController#late", "late", *TRACE], %w[StallsController#view no-puma]],
  "rspec" => [["A cart adds up"]],
  "minitest" => [["CartTest#test_sum"]],
  "opentelemetry" => [["", "", "01" * 16, "ab" * 8], ["", "", "02" * 16, "cd" * 8],
                      ["GET /traced", "", "03" * 16, "ef" * 8]],
  "sinatra" => [["GET /users/:id", "abc"], ["GET /early/*"]],
  "active_job" => [["AuditJob", "job-1", "", "", "SELECT park(?)"]]
}.freeze

MISTAKES = {
  "within A#b" => /:1: the framework has no name/,
  "framework A\nrequests x" => /:2: a line starts with/,
  "framework A\nframework B" => /:2: framework is given twice/,
  "framework A\n\nsql" => /:3: sql has nothing after it/,
  "framework A\nversion A::VERSION" => /:2: expected a constant and its known versions/,
  "framework A\nwithin call" => /:2: 'call' names no method/,
  "framework A\nwithin A##{'b' * 49}" => /:2: a class's name may have 96 bytes/,
  "framework A\nwithin #{Array.new(33) { "A#b#{_1}" } * ' '}" => /:2: .* may name 32 methods/,
  "framework A\nkey env" => /:2: a key needs a method/,
  "framework A\nwithin A#b\nrequest x" => /:3: request needs an object/,
  "framework A\nwithin A#b\nkey x\nsql y" => /:4: sql changes within a request/,
  "framework A\nwithin A#b\nkey x, y" => /:3: at ', y': expected an operator/,
  "framework A\nsql x.strip" => /:2: at 'strip': no Ruby code runs/,
  "framework A\nsql $request" => /:2: .*there is no \$request/,
  "framework A\nsql #{['1'] * 256 * ','}" => /:2: .*too many expressions/
}.freeze

def labels_in(ruby, part, *files)
  boot = ruby.is_a?(Contained) ? workload("depot/config/boot") : "rubygems"
  child = launch(*ruby.command("-r#{boot}", workload("frameworks/parked"), part))
  assert_equal "ready", child.gets
  execute!(LABELLER, ruby.pid_of(child), *files).out.lines(chomp: true).map { _1.split("\t") }.sort
end

PARTS.except("active_job").each do |part, expected|
  KTAP.test "#{part}, as Debian 12 has it" do
    Fixtures.program("puma")
    assert_equal expected.sort, labels_in(Ruby.debian, part)
  end
end

PARTS.except("sinatra").each do |part, expected|
  KTAP.test "#{part}, as Debian 13 has it" do
    assert_equal expected.sort, labels_in(Depot.ruby, part)
  end
end

KTAP.test "an unknown version gives a notice, and no labels" do
  notice, *labels = labels_in(Ruby.debian, "future")
  assert_match(/\AMinitest 50.1 gives records no fields.* 5 6;/, notice.join)
  assert_equal [], labels
end

KTAP.test "a user's file takes the place of the built-in one of its name" do
  File.write("own", <<~FILE)
    framework Minitest
    version   Minitest::VERSION 50
    within    Minitest::Test#run
    key       self
    request   "own ",
              # A comment may come between.
              @NAME
  FILE
  assert_equal [["own test_sum"]], labels_in(Ruby.debian, "future", "own")
end

KTAP.test "a key is found wherever it lies in an env, and only if it is there" do
  File.write("own", <<~FILE)
    framework  Desk
    within     Desk#serve
    key        env
    request    env["desk.request.name"]
    fallback   "none"
    request_id env["desk.request.id"]
  FILE
  child = launch(*Ruby.debian.command(workload("frameworks/crowded")))
  expected = Enumerator.produce { child.gets }.take_while { _1 != "ready" }
  found = execute!(LABELLER, child.pid, "own").out.lines(chomp: true)
  assert_equal 300, expected.size
  assert_equal expected.map { _1.split("\t") }.sort, found.map { _1.split("\t") }.sort
end

KTAP.test "a mistake in a file is named with its line" do
  MISTAKES.each do |text, message|
    File.write("own", text)
    assert_refused execute(LABELLER, 0, "own"), 2, /\Arprofctl: own:/, message
  end
end
