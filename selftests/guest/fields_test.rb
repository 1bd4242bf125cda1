#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Records have their request, by the account of the workload itself. rails_test.rb has the same for
# Rails and Sidekiq, and unit/frameworks_test.rb checks each built-in file.
# kernels: 6.12
# cost: 45
# addresses: fixed

require "socket"
require_relative "../lib/harness"
require_relative "../lib/spans"
require_relative "../lib/targets"

RATE = 500 / KTAP::SLOWNESS
ENV["DIARY_SLOWNESS"] = KTAP::SLOWNESS.to_s
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
SECRET = "hunter"
# Each request, and its name.
REQUESTS = { "GET /cheap?password=#{SECRET}" => "GET /cheap", "GET /#{SECRET}2/edit" => "GET /*",
             "POST /users/#{SECRET}" => "POST /users/*" }.freeze
STATEMENT = "SELECT * FROM safes WHERE code = ? AND id IN (?)"
FILES = %w[clerk query].flat_map do |name|
  ["--framework", "#{Paths::WORKLOADS}/frameworks/#{name}.framework"]
end.freeze

# RubyGems takes seconds to start in a guest.
def with_gems(name, *gems)
  paths = gems.flat_map do |gem|
    Dir["/usr/{share/rubygems-integration,lib/ruby/gems}/*/gems/#{gem}-[0-9]*/lib"]
  end
  Ruby.debian.command(*paths.map { "-I#{_1}" }, workload("frameworks/#{name}"))
end

def lines_of(event)
  rprofctl!("dump", "-f", "jsonl").out.lines.select { _1.start_with?(%({"event":"#{event}")) }
end

def ask(request, name, id)
  UNIXSocket.open("puma.sock") do |socket|
    socket.write("#{request} HTTP/1.0\r\nX-Name: #{name}\r\nX-Request-Id: #{id}\r\n" \
                 "Cookie: session=#{SECRET}\r\nAuthorization: #{SECRET}\r\nContent-Length: 0\r\n" \
                 "traceparent: 00-#{TRACE_ID}-b7ad6b7169203331-01\r\n\r\n")
    assert_match(/done\z/, socket.read)
  end
end

def assert_no_secret = assert(!File.binread("rprof.data").include?(SECRET), "a secret is stored")

def run_chores(version, *options)
  clerk = launch(*Ruby.debian.command(workload("frameworks/clerk"), version)).tap(&:gets)
  capture("-p", clerk.pid, *options, rate: RATE) do
    2.times { clerk.tap(&:puts).gets }
  end
end

KTAP.test "bare Rack under Puma: ticks, waits and sleepers have their request" do
  need_module
  Fixtures.program("puma")
  puma = launch(*Ruby.debian.command(workload("frameworks/rack"), gems: true)).tap(&:gets)
  parked = Thread.new { ask("GET /park", "GET /park", "asleep") }
  assert_equal "parked", puma.gets

  capture("-p", puma.pid, "-e", "cpu", "-e", "wall", rate: RATE) do
    puma.puts
    parked.join
    # Clients repeat ids.
    Array.new(2) do
      Thread.new { REQUESTS.cycle(6) { |request, name| ask(request, name, "again") } }
    end.each(&:join)
  end
  assert_named ticks_of(lines_of("cpu")), diary
  assert_no_secret

  wall = lines_of("wall")
  inside, outside = ticks_of(wall).zip(wall).partition { _2.include?("Request#handle_request") }
  assert_equal [], outside.map(&:first).select(&:name), "records between requests"
  assert_equal [TRACE_ID], inside.map(&:first).select(&:name).map { _1.fields["trace_id"] }.uniq
  sleeper, = inside.find { _2.include?('"IO#gets"') }
  assert_equal ["GET /park", "asleep"], sleeper&.fields&.values_at("request", "request_id")
end

{ "rspec" => %w[rspec-core rspec-support], "minitest" => %w[minitest] }.each do |name, gems|
  KTAP.test "#{name}, loaded after the attach, names its tests" do
    need_module
    rprofctl!("record", "-F", RATE, "--", *with_gems(name, *gems))
    assert_named ticks_of(lines_of("cpu")), diary
    assert_match(/a framework was loaded during the session/, rprofctl!("dump").out)
  end
end

KTAP.test "a user's files give labels to records and to expressions" do
  need_module
  run_chores("1.2.3", *FILES, "-e", "cpu",
             "-e", "cpu", "--as", "dust", "--if", '$request == "chore dust" && $sql',
             "--capture", "it=$sql", "--capture", "ticket=$request_id", "--capture", "request=7")
  ticks = ticks_of(lines_of("cpu"))
  assert_named ticks, diary
  assert_equal [STATEMENT], ticks.filter_map { _1.fields["sql"] }.uniq
  assert_no_secret

  chosen = ticks_of(lines_of("dust")).map(&:fields)
  assert_equal [[STATEMENT, 7]], chosen.map { _1.values_at("it", "request") }.uniq
  assert_equal(chosen.map { _1["request_id"] }, chosen.map { _1["ticket"] })
  assert_equal [], chosen.map { _1["ticket"] }.uniq - %w[T1 T3 T5 T7 T9], "other chores"
end

KTAP.test "an unknown version gives no field, and one notice" do
  need_module
  run_chores("1.20", *FILES.first(2))
  assert_equal [{}], ticks_of(lines_of("cpu")).map(&:fields).uniq
  assert_equal 1, File.binread("rprof.data").scan("Clerk 1.20 gives records no fields").size
end

KTAP.test "--no-requests gives no field" do
  need_module
  rprofctl!("record", "--no-requests", "--", *with_gems("minitest", "minitest"))
  assert_equal [{}], ticks_of(lines_of("cpu")).map(&:fields).uniq
  assert_refused rprofctl("record", "--no-requests", "--if", "$sql", "-a"), 2, /--no-requests/
end

KTAP.test "a file that is missing or wrong starts no session" do
  need_module
  File.write("wrong", "framework A\nsql 1 +")
  assert_refused rprofctl("record", "--framework", "absent", "-a"), 2, /absent: No such file/
  assert_refused rprofctl("record", "--framework", "wrong", "-a"), 1, /wrong:2: .*expected a value/
end
