#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Intervals reach a stand-in for an OpenTelemetry collector, as the specification of OTLP says.
# What the two protocols share, such as TLS and the spool, is in push_test.rb.
# cost: 9

require "time"
require_relative "../lib/otlp_server"
require_relative "fleet"
require_relative "otlp"

PERIOD = Capture::PERIOD
PROTOBUF = OtlpServer::PROTOBUF

def server(**options) = OtlpServer.new(**options).tap { |to| defer { to.close } }.listen

def processes(count)
  (1..count).reduce(session) do |capture, pid|
    capture.record(:process, pid, "puma", "3.4.1").record(:container, "box#{pid}")
    capture.sample(["p#{pid}"], thread: [pid, pid, "main"], time: at(0.5))
  end
end

def pusher(url, *args) = fleet("--push", url, *args, "--push-format", "otlp")

def push(url, *args, capture: processes(1)) = stream(pusher(url, *args), capture, :end, 1).finish

# The end of a session leaves only seconds for what is unsent, so this one ends after the block.
def push_until(server, capture, &)
  child = stream(pusher(server.url), capture, :sync, 1.5)
  wait_until("the requests", &)
  stream(child, capture, :end, 1.5).finish
end

def received(server) = server.messages.flat_map do
  otlp_profiles(_1, "ExportProfilesServiceRequest")
end

def partly(**fields)
  [200, PROTOBUF, otlp_encode("ExportProfilesServiceResponse", partial_success: fields)]
end

# A google.rpc.Status, with a code and a message.
def failure(status,
            text = "as scripted") = [status, PROTOBUF, [8, 3, 18, text.size, text].pack("C4a*")]

KTAP.test "each process is a resource, with its labels, and samples are linked to their spans" do
  capture = processes(2).context(9, "Orders#index", thread: [2, 2, "main"], id: "f00d",
                                                    trace_id: "ab" * 16, span_id: "cd" * 8,
                                                    sql: "SELECT ?")
  capture.full("raise", %w[a], 1, { class: :KeyError, message: "secret" }, thread: [2, 2, "main"])
  result = push((to = server(prefix: "/otlp")).url, "--label", "deployment.environment.name=prod",
                capture: capture.lost(3))
  assert_equal [0, "rprofctl: profiles pushed: 4\n"], [result.status, result.err]
  assert_equal %w[gzip], to.requests.map { _1.headers["content-encoding"] }.uniq

  first, _, raised, lost = found = received(to)
  assert_equal({ "deployment.environment.name" => "prod", "service.name" => "puma",
                 "host.name" => Etc.uname[:nodename], "process.title" => "puma", "process.pid" => 1,
                 "process.runtime.name" => "ruby", "process.runtime.version" => "3.4.1",
                 "container.id" => "box1" }, first.resource)
  assert_equal [{ %w[p1] => PERIOD }, { %w[p2] => PERIOD }, { %w[a] => 1 },
                { ["(lost: ring_full)"] => 3 * PERIOD }], found.map(&:stacks)
  assert_equal [{ "thread.id" => 2, "thread.name" => "main", "class" => ":KeyError",
                  "request" => "Orders#index", "request_id" => "f00d", "sql" => "SELECT ?" },
                ["ab" * 16, "cd" * 8]], raised.samples[0].to_a[1, 2]
  assert_equal ["rprof", nil], lost.resource.values_at("service.name", "process.pid")
  assert_equal [16] * 4, found.map { _1.raw["profile_id"].unpack1("m") }.uniq.map(&:size)
  assert_equal SECOND, Integer(first.raw["duration_nano"])
end

KTAP.test "--label takes either name of a label, and the URL may have the whole path" do
  labels = %w[service_name=shop process.pid= container=].flat_map { ["--label", _1] }
  assert_equal 0, push((to = server).url + OtlpServer::PATH, *labels, capture: processes(2)).status
  assert_equal [[{ %w[p1] => PERIOD, %w[p2] => PERIOD }, { "service.name" => "shop" }]],
               (received(to).map { [_1.stacks, _1.resource.select { |key| key[/serv|pid|cont/] }] })
end

KTAP.test "429, 502, 503, 504 and a dropped connection are tried again, with the same bytes" do
  answers = [*[429, 502, 503, 504].map { failure(_1) }, :drop]
  servers = answers.map { |answer| server.tap { _1.answers << answer } }
  results = servers.map { stream(pusher(_1.url), processes(1), :end, 1) }.map(&:finish)
  assert_equal [[2, 1, 1]] * 5,
               (servers.map { [_1.requests.size, _1.requests.uniq(&:body).size, _1.messages.size] })
  assert_equal [0] * 5, results.map(&:status)
  assert_match(/will try again: .* 429 as scripted\n.*pushed: 1\n\z/, results[0].err)
end

KTAP.test "Retry-After is obeyed, as seconds and as a date" do
  to = server
  date = Time.at(Time.now.to_i + 3)
  to.answers.push([503, "Retry-After: #{date.httpdate}", ""])
  (other = server).answers.push([429, "Retry-After: 2", ""])
  child = stream(pusher(other.url), capture = processes(1), :sync, 1.5)
  arrival = nil
  push_until(to, processes(1)) { (arrival = Time.now) && to.messages.any? }
  wait_until("the second try") { other.messages.any? }
  assert_equal 0, stream(child, capture, :end, 1.5).finish.status
  assert arrival >= date - 0.1, "it came at #{arrival}, before #{date}"
  assert other.requests[1].time - other.requests[0].time >= 2, "it came before 2 s had passed"
end

KTAP.test "no other status is tried again, and the server's reason is shown as text" do
  (to = server).answers.push(failure(400, "bad\e[2J"), failure(408), failure(413), failure(500),
                             [501, "from a proxy\nmore"], [505, PROTOBUF, "\xFF"], failure(401))
  result = push(to.url, capture: processes(8))
  [/400 bad\\x1B\[2J$/, /408 as scripted$/, /413 as scripted; .* 4 MB$/, /500 as scripted$/,
   /501 from a proxy$/, /505$/, /401 .*--token-file/].zip(result.err.lines) do |reason, line|
    assert_match(/dropped a profile: 127.0.0.1 answered #{reason}/, line)
  end
  assert_match(/pushed: 1; lost: 7 refused/, result.err)
  assert_equal [1, 8], [result.status, to.requests.size]
  assert_match(/404 page not found; .*4318/, push("#{to.url}/wrong").err)
end

KTAP.test "a partial success is a loss, a warning is none, and neither is tried again" do
  (to = server).answers.push(partly, partly(error_message: "v1development is going away"))
  result = push(to.url, capture: processes(2))
  assert_match(/\A.*: sent a profile: .* says: v1development is going away\n.*: 2\n\z/, result.err)
  assert_equal 0, result.status

  to.answers.push([200, "<html>"], partly(rejected_profiles: 1, error_message: "too old"))
  result = push(to.url, capture: processes(2))
  assert_match(/not in OTLP.*\n.*dropped .* rejected 1 of .*: too old\n.* 1 refused/, result.err)
  assert_equal [1, 4], [result.status, to.requests.size]
end

KTAP.test "an answer of over 4 MiB is a refusal" do
  (to = server).answers.push([503, "x" * ((4 << 20) + 1)])
  result = push(to.url)
  assert_match(/dropped a profile: .* over 4 MiB/, result.err)
  assert_equal [1, 1], [result.status, to.requests.size]
end

KTAP.test "a request of over 4 MB is split, and nothing is lost" do
  stacks = Array.new(150) { ["#{_1}#{'x' * 60_000}"] }
  capture = stacks.reduce(session) { _1.sample(_2, time: at(0.5)) }
  push_until(to = server, capture) { to.messages.sum(&:size) > 150 * 60_000 }
  assert to.messages.all? { _1.size <= 4_000_000 }, "sizes of #{to.messages.map(&:size)}"
  assert stacks.sort == received(to).flat_map { _1.stacks.keys }.sort, "the stacks differ"
end

KTAP.test "bad options are refused before anything is sent" do
  url = (to = server).url
  assert_refused fleet("--push", url, "--push-format", "grpc").finish, 2, /'grpc'.* or otlp/
  assert_refused fleet("--push", url, "--label", "a.b=c").finish, 2, /NAME=VALUE/
  assert_refused pusher(url, "--label", "service.name=").finish, 2, /needs a service.name/
  assert_refused pusher(url, *%w[--label pid=1 --label process.pid=2]).finish, 2, /twice/
  assert_refused rprofctl(*%w[record -a --every 1 -o out --push-format otlp]), 2, /--push /
  assert_refused rprofctl(*%w[record -a --every 1 --push-format grpc --push], url), 2, /'grpc'/
  assert_equal [], to.requests
end
