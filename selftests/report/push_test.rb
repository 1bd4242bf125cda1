#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Intervals reach a stand-in for Pyroscope, whatever it does meanwhile.
# cost: 25

require "etc"
require_relative "../lib/pyroscope"
require_relative "fleet"
require_relative "pprof"

PERIOD = Capture::PERIOD

def unheard(**options) = Pyroscope.new(**options).tap { |server| defer { server.close } }

def server(**options) = unheard(**options).listen

def one_sample = session.sample(%w[main work], time: at(0.5))

def push(server, *args, capture: one_sample) = run_fleet(capture, 1, "--push", server.url, *args)

def push!(...)
  assert_match(/\Arprofctl: profiles pushed: \d+\n\z/, (result = push(...)).err)
  assert_equal 0, result.status
end

def with_processes(*commands)
  commands.each.with_index(1).reduce(session) do |capture, (command, pid)|
    capture.record(:process, pid, command, "3.4.1").record(:container, "box#{pid}")
    capture.sample(["p#{pid}"], thread: [pid, pid, "main"], time: at(0.5))
  end
end

# Writes ca.pem, and returns the context of a server whose certificate is for this name.
def tls(name)
  require "openssl"
  execute! "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
           "-nodes", "-keyout", "key.pem", "-out", "ca.pem", "-subj", "/CN=test",
           "-addext", "subjectAltName=#{name}"
  OpenSSL::SSL::SSLContext.new.add_certificate(OpenSSL::X509::Certificate.new(File.read("ca.pem")),
                                               OpenSSL::PKey.read(File.read("key.pem")))
end

KTAP.test "each process is a series, with its labels and a profile that pprof reads" do
  push! to = server(prefix: "/behind/a/proxy"), "--label", "env=a,b={c}", "--tenant", "shop",
        capture: with_processes("puma: cluster worker 0: 7 [shop]", "sidekiq 7.1 shop")
  assert_equal({ "__name__" => "process_cpu", "__delta__" => "false", "event" => "cpu",
                 "service_name" => "puma", "host" => Etc.uname[:nodename], "process" => "puma",
                 "pid" => "1", "container" => "box1", "env" => "a,b={c}" }, to.profiles[0].labels)
  assert_equal [{ %w[p1] => PERIOD }, { %w[p2] => PERIOD }], to.profiles.map(&:stacks)
  assert_equal [%w[samples:count cpu:nanoseconds], [{}]],
               [to.profiles[0].columns, to.profiles[0].sample_labels]
  assert_equal %w[shop shop], to.requests.map { _1.headers["x-scope-orgid"] }
  assert_equal 2, to.profiles.map(&:uuid).grep(/\A\h{8}(-\h{4}){3}-\h{12}\z/).uniq.size
  File.binwrite("test.pb.gz", to.profiles.last.pprof)
  assert_equal({ %w[p2] => PERIOD }, pprof_stacks)
end

KTAP.test "a process is named by its program, and no argument leaves the machine" do
  names = { "/usr/bin/ruby3.1 -W0 -I lib -rjson bin/bundle exec rake db:migrate" => "rake",
            "ruby --disable-gems app.rb --password=x" => "app.rb", "ruby -we secret" => "ruby",
            "ruby" => "ruby", "" => "ruby", "unicorn worker[1] -c x" => "unicorn",
            "ruby bin/bundle --key secret" => "bundle", "KEY=secret ruby" => "ruby",
            "worker redis://:secret@db" => "worker",
            "ruby -w - secret" => "ruby", "ruby \e[2J\xE9.rb" => "\\x1B[2J\\xE9.rb" }
  push! to = server, capture: with_processes(*names.keys)
  assert_equal names.values, to.profiles.map { _1.labels["process"] }
  sent = to.profiles.map { "#{_1.labels}#{readable(_1.pprof)}" }
  assert_equal [], sent.grep(/secret|password/)
end

KTAP.test "--label replaces a label, and without a value merges the processes" do
  push! to = server, *%w[service_name=shop pid= container=].flat_map { ["--label", _1] },
        capture: with_processes("resque", "resque")
  assert_equal [{ %w[p1] => PERIOD, %w[p2] => PERIOD }], to.profiles.map(&:stacks)
  assert_equal ["shop", nil, nil], to.profiles[0].labels.values_at(*%w[service_name pid container])
end

KTAP.test "each event is a type of profile, with only the labels that have few values" do
  capture = session.full("wall", %w[a], 5, { state: :gvl }, time: at(0.5))
  capture.full("alloc", %w[a], 10, { class: :String, bytes: 40 })
  capture.full("raise", %w[a], 1, { class: :KeyError, message: "secret" })
  capture.full("method:Cart#total-up", %w[a], 1, { id: 7, note: "é" * 2000 }).lost(3)
  push! to = server, capture: capture
  assert_equal [["wall", "wall:nanoseconds", [%w[state]], 5],
                ["memory", "alloc_space:bytes", [[]], 400],
                ["raise", "raise:count", [%w[class]], 1],
                ["method_Cart_total_up", "method_Cart_total_up:count", [%w[note]], 1],
                ["process_cpu", "cpu:nanoseconds", [[]], 3 * PERIOD]],
               (to.profiles.map do |each|
                  [each.labels["__name__"], each.columns.last, each.sample_labels.map(&:keys),
                   *each.stacks.values]
                end)
  assert_equal [["(lost: ring_full)"]], to.profiles.last.stacks.keys
end

KTAP.test "of a request only the name is sent, and only the first 200 names of all intervals" do
  capture = session
  [0...150, 100...300, [299, 0]].each_with_index do |numbers, second|
    numbers.each do |number|
      capture.context(1 + number, "C#a#{number}", id: "secret", trace_id: "ab" * 16,
                                                  span_id: "cd" * 8, sql: "SELECT secret")
      capture.sample(%w[work], time: at(second + 0.5))
    end
  end
  assert_equal 0, run_fleet(capture, 3, "--push", (to = server).url).status
  expected = [0...150, [*100...200, nil], [nil, 0]].map do |numbers|
    numbers.map { { "request" => _1 ? "C#a#{_1}" : "(others)" } }
  end
  assert_equal expected.map { _1.sort_by(&:values) },
               (to.profiles.map { _1.sample_labels.sort_by(&:values) })
  assert_equal [150, 200, 2], (to.profiles.map { _1.stacks.fetch(%w[work]) / PERIOD })
  assert_equal [], to.profiles.map { readable(_1.pprof) }.grep(/secret|abab|cdcd/)
end

KTAP.test "odd names arrive as text" do
  push! to = server, capture: ODD_NAMES.reduce(session) { _1.sample([_2], time: at(0.5)) }
  assert_equal ODD_NAMES.map { [as_shown(_1)] }, to.profiles.first.stacks.keys
end

KTAP.test "a profile over the server's limits is split, and nothing is lost" do
  [Array.new(17_000) { ["a#{_1 / 100}", "b#{_1 % 100}"] },
   Array.new(700) { ["#{_1}#{'x' * 4000}"] }].each do |stacks|
    capture = stacks.reduce(session) { _1.sample(_2, time: at(0.5)) }
    child = stream(fleet("--push", (to = server).url), capture, :sync, 1.5)
    # The end leaves only seconds for what is unsent, and the stand-in is slow to read these.
    wait_until("all parts") { to.profiles.sum { _1.stacks.size } >= stacks.size }
    assert_equal 0, stream(child, capture, :end, 1.5).finish.status
    assert stacks.sort == to.profiles.flat_map { _1.stacks.keys }.sort, "the stacks differ"
    assert_equal to.profiles.size, to.profiles.uniq { _1.time / 1_000_000 }.size, "distinct times"
  end
end

KTAP.test "429 and 5xx are tried again, later each time, and as late as Retry-After says" do
  (to = server).answers.push([429, "Retry-After: 2"], [503])
  child = stream(fleet("--push", to.url), capture = one_sample, :sync, 1.5)
  wait_until("the profile") { to.profiles.any? }
  result = stream(child, capture, :end, 1.5).finish

  pauses = to.requests.each_cons(2).map { |a, b| b.time - a.time }
  assert pauses.size == 2 && pauses[0] >= 2 && pauses[1] >= 1, "pauses of #{pauses}"
  assert_equal [1, 1, 0], [to.requests.uniq(&:body).size, to.profiles.size, result.status]
  assert_match(/will try again: .* 429 .*as scripted.*\n.* 503 .*\n.*pushed: 1\n\z/, result.err)
end

# Pyroscope sends no Retry-After with these. The last two say nothing of a series.
FOR_ONE_SERIES = [[429, "resource_exhausted: Maximum active series limit exceeded (5000/5000)"],
                  [429, "limit of 1.0 GiB/hour reached for usage group batch, next reset at 12:00"],
                  [429, "push rate limit (4.0 MiB) exceeded while adding 3.0 MiB"],
                  [500, "panic"]].freeze

def turning_away(pids, answer)
  server.tap { |to| to.gate = ->(labels) { answer if pids.include?(labels["pid"].to_i) } }
end

def pids_at(server) = server.profiles.map { _1.labels["pid"].to_i }.sort

KTAP.test "series that the server turns away hold up no others, and follow once it has room" do
  FOR_ONE_SERIES.product([[2], (1..63).to_a - [7, 63]]) do |answer, pids|
    to = turning_away(pids, answer)
    child = stream(fleet("--push", to.url), capture = with_processes(*%w[puma] * 63), :sync, 1.5)
    wait_until("the others") { pids_at(to) == (1..63).to_a - pids }
    to.gate = nil
    result = stream(child, capture, :end, 1.5).finish
    assert_equal [(1..63).to_a, 0], [pids_at(to), result.status]
    assert_equal answer.last.include?("series"), result.err.include?("--label pid=")
  end
end

KTAP.test "a profile that was put off gets past series that stay refused, at a bounded rate" do
  to = turning_away(1..60, FOR_ONE_SERIES.first)
  to.answers.push(*[nil] * 62, [503])
  result = push(to, capture: with_processes(*%w[puma] * 63))
  assert_equal [[61, 62, 63], 1], [pids_at(to), result.status]
  assert_match(/pushed: 3; lost: 0 refused, 0 dropped .*, 60 unsent/, result.err)
  assert to.requests.size <= 63 + 10, "#{to.requests.size} requests"
end

KTAP.test "any other refusal drops one profile and says why, and a redirect is not followed" do
  to = server
  to.answers.push([400], [401], [307, "Location: #{to.url}/elsewhere"])
  result = push(to, capture: with_processes(*%w[a b c d]))
  assert_match(/dropped a profile: .* 400 .*\n.* 401 .*--token-file.*\n.* 307 /, result.err)
  assert_match(/pushed: 1; lost: 3 refused, 0 dropped .*, 0 unsent/, result.err)
  assert_equal [1, 4], [result.status, to.requests.size]
end

KTAP.test "while the server is down the spool keeps the latest, and then delivers them in order" do
  to = unheard
  capture = seconds(40)
  child = fleet("--push", to.url, "--spool-bytes", 4000, "--output", "out")
  stream(child, capture, :sync, 40.5)
  wait_until("all intervals") { Dir["out/rprof-*"].size == 40 }
  to.listen
  result = stream(child, capture, :end, 40.5).finish

  # The request that was under way when the spool overflowed may be older than the rest.
  names = to.profiles.map { Integer(_1.stacks.keys.dig(0, 0)[1..]) }
  assert_equal (41 - names.size...40).to_a, names.drop(1)
  assert to.requests.sum { _1.body.size }.between?(3000, 4000), "the spool's size"
  assert_match(/spool is full.*pushed: #{names.size}; .* #{40 - names.size} dropped/m, result.err)
end

KTAP.test "a server that never answers holds up neither the stream nor the end" do
  (to = server).rest = :hang
  child = stream(fleet("--push", to.url), capture = one_sample, :sync, 1.5)
  wait_until("the request") { to.requests.any? }
  # Far more than a pipe holds.
  stream(child, capture.sample(%w[more], count: 100_000, time: at(1.7)), :end, 2)
  result = child.finish
  assert_match(/did not answer in time\n.*pushed: 0; .* 2 unsent at the end\n\z/, result.err)
  assert_equal [1, 1], [result.status, to.requests.size]
end

KTAP.test "TLS, with a token that is read anew for each request" do
  to = server(tls: tls("IP:127.0.0.1"))
  File.write("token", "first\n")
  child = fleet("--push", "#{to.url}/", "--ca-file", "ca.pem", "--token-file", "token")
  stream(child, capture = one_sample, :sync, 1.5)
  wait_until("the profile") { to.profiles.any? }
  File.write("token", "second")
  assert_equal 0, stream(child, capture.sample(%w[a], time: at(1.7)), :end, 2).finish.status

  run_fleet(one_sample, 1, "--push", to.url.sub("//", "//1234@") + Pyroscope::PATH,
            "--ca-file", "ca.pem", "--token-file", "token")
  assert_equal ["Bearer first", "Bearer second", "Basic #{['1234:second'].pack('m0')}"],
               to.requests.map { _1.headers["authorization"] }
end

KTAP.test "a server that is not trusted, or has another name, gets nothing" do
  to = server(tls: tls("DNS:other.example"))
  [[], %w[--ca-file ca.pem]].map { stream(fleet("--push", to.url, *_1), one_sample, :end, 1) }
                            .each { assert_match(/certificate.*1 unsent/m, _1.finish.err) }
  assert_equal [], to.requests
end

KTAP.test "bad options are refused before anything is sent" do
  url = (to = server).url
  File.write("two", "two\nlines")
  File.write("empty", "")
  { %w[--push 127.0.0.1] => [2, /http:/], %w[--push file:///dev/null] => [2, /https:/],
    ["--push", url.sub("//", "//me:hunter2@")] => [2, /\A(?!.*hunter2).*--token-file/],
    ["--push", url.sub("//", "//me@")] => [2, /no password/],
    %w[--token-file none] => [1, /none: No such/], %w[--token-file two] => [1, /no token/],
    %w[--token-file empty] => [1, /no token/], %w[--ca-file none] => [1, /none: No such/],
    ["--tenant", "a\r\nb: c"] => [2, /one word/], %w[--label env] => [2, /NAME=VALUE/],
    %w[--label a-b=c] => [2, /NAME=VALUE/], %w[--label __name__=c] => [2, /NAME=VALUE/],
    %w[--label a=b --label a=c] => [2, /twice/], %w[--label service_name=] => [2, /needs/],
    ["--label", "a=#{'x' * 513}"] => [2, /too long/],
    (0..16).flat_map { ["--label", "l#{_1}=x"] } => [2, /more than 16/] }.each do |args, expected|
    assert_refused fleet("--push", url, *args).finish, *expected
  end
  assert_equal [], to.requests
end
