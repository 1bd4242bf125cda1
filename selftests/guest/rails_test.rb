#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Rails 7.2 on Puma and Sidekiq, with YJIT and without, against the application's own journal.
# kernels: 6.12
# cost: 120

require_relative "../lib/depot"
require_relative "../lib/spans"

# Ticks keep to the wall clock, so at the usual rate they would take most of a slow guest.
RATE = 250 / KTAP::SLOWNESS
# Enough that one sample in a thousand can be told from none.
SAMPLES = 1200
MAX_UNKNOWN = 0.001
MIN_CALLS = 0.99
MIN_WHOLE = 0.99
MIN_LINES = 0.9
# The first test in each mode waits for the boot.
TIMEOUT = 600

DISPATCH = "ActionController::Metal#dispatch"
LOG = "ActiveRecord::ConnectionAdapters::AbstractAdapter#log"
STEP = "SQLite3::Statement#step"
# Each method's name in a journal, and the argument by which its calls are counted there.
COUNTED = { DISPATCH => %w[dispatch name], LOG => %w[log sql] }.freeze
# The label of an action or a job. One group is the name of its span.
ENTRY = /"label":"(?:(OrdersController#(?:index|show|export|search))|(\w+Job)#perform)"/

# Labels and ends of paths that some sample must have, innermost first.
WORKER_STACKS = [
  ["OrdersController#export", DISPATCH, "Puma::Request#handle_request"],
  ["/orders/_order.html.erb", "/orders/index.html.erb", DISPATCH, "Puma::Request#handle_request"],
  [STEP, LOG, "Item.best_sellers", "OrdersController#export", DISPATCH]
].freeze
SIDEKIQ_STACKS = [
  ["InvoiceJob#perform", "ActiveJob::Execution#perform_now", "Sidekiq::Processor#process"],
  ["ShipmentJob#perform", "Sidekiq::Processor#execute_job", "Sidekiq::Processor#process"],
  [STEP, LOG, "Item.best_sellers", "Sidekiq::Processor#process"]
].freeze

# Mixed into every test. Samples stay lines of jsonl, as they are tens of megabytes.
module RailsSamples
  # At least `count` samples of requests and jobs, and as many more as the block needs to be true.
  def busy_samples(app, count, *options)
    capture("-p", app.master, *options, rate: RATE) do
      wait_until("#{count} samples", every: 0) do
        app.ask(12)
        app.run_jobs(4)
        (!block_given? || yield) && sessions.fetch(0).dig("events", 0, "records") >= count
      end
    end
    samples = rprofctl!("dump", "-f", "jsonl").out.b.lines
    samples.select! { _1.start_with?('{"event":"cpu"') }
    assert samples.size >= count, "the capture has #{samples.size} of #{count} samples"
    samples
  end

  # Puma does not share requests out evenly.
  def each_worker_has_served?(app)
    app.workers.all? do |pid|
      app.journal(pid, keep: true)["dispatch"].values_at("index", "export").all? { _1.to_i >= 3 }
    end
  end

  def number(sample, key) = Integer(sample[/"#{key}":(\d+)/, 1])

  def through?(sample, stack)
    stack.reduce(0) { |from, frame| sample.index(%(#{frame}"), from) or break }
  end

  def assert_sampled(samples, pid, stacks)
    own = samples.select { number(_1, "pid") == pid }
    assert_equal [], stacks.reject { |stack| own.any? { through?(_1, stack) } },
                 "stacks that are in none of the #{own.size} samples of pid #{pid}"
  end

  # A sample in an action or a job was taken while its thread ran just that.
  def assert_in_their_spans(samples, journals)
    spans = journals.values.flat_map { _1["spans"] }.group_by { _1.values_at("tid", "name") }
    samples.each do |sample|
      next unless (name = sample.match(ENTRY)&.captures&.compact&.first)

      time = number(sample, "time_ns")
      own = spans.fetch([number(sample, "tid"), name], [])
      assert own.any? { time.between?(_1["from_ns"], _1["to_ns"]) },
             "not in #{name} by the journal: #{sample[0, 100]}"
    end
  end

  def assert_labelled(samples, journals)
    ticks = ticks_of(samples)
    requests, jobs = journals.values.flat_map { _1["spans"] }.partition { !_1["jid"] }
    assert_named ticks, requests
    assert_named ticks, jobs

    in_log, outside = ticks.zip(samples).partition { _2.include?(%("label":"#{LOG}")) }
    assert_share MIN_CALLS, in_log.count { _1.first.fields["sql"] }, in_log.size, "in log have sql"
    assert_equal [], outside.filter_map { _1.first.fields["sql"] }, "statements outside log"
    assert_equal [], in_log.filter_map { _1.first.fields["sql"] }.grep(/\b\d|'/), "literals"
    assert_equal nil, File.binread("rprof.data")[/Customer.\d/], "a parameter in the capture"
  end

  def assert_share(least, count, total, what)
    note "#{count} of #{total} #{what}"
    assert total.positive? && count >= total * least, "that is under #{(least * 100).round}%"
  end

  # Sends requests while a method is watched. Returns its calls as rprof saw them and as the
  # application counted them, both by pid and argument.
  def calls_of(app, method, requests)
    key, argument = COUNTED.fetch(method)
    capture("-p", app.master, "-e", "method:#{method}", "--capture", "it=#{argument}") do
      app.ask(requests)
    end
    seen = rprofctl!("dump", "-f", "jsonl").out.b.lines.map do |line|
      [number(line, "pid"), JSON.parse("{#{line[line.rindex('"fields":')..]}").dig("fields", "it")]
    end
    counted = app.journals.flat_map { |pid, journal| journal[key].map { [[pid, _1], _2] } }
    [seen.tally, counted.to_h]
  end

  # SQLite calls no Ruby here, and only the gem's methods call it. Statements run inside `log`.
  def assert_inside_its_caller(sample)
    frames = sample["frames"]
    stack = labels(sample).join("\n")
    library = frames.rindex { _1["path"]&.include?("/libsqlite3.so") }
    ruby = frames.index { %w[ruby cfunc].include?(_1["kind"]) }
    assert ruby && library < ruby, "libsqlite3 is not inside all Ruby frames:\n#{stack}"
    assert frames[ruby]["label"].start_with?("SQLite3::"), "the wrong caller:\n#{stack}"
    return unless frames[ruby]["label"] == STEP

    assert_match(/^#{LOG}$.*^(#{DISPATCH}|Sidekiq::Processor#process)$/mo, stack)
  end
end

KTAP::Context.include(RailsSamples)

Depot::MODES.each do |mode|
  KTAP.test("#{mode}: requests and jobs have their frames and names", timeout: TIMEOUT) do
    need_module
    app = depot(mode)
    samples = busy_samples(app, SAMPLES) { each_worker_has_served?(app) }
    app.workers.each { assert_sampled samples, _1, WORKER_STACKS }
    assert_sampled samples, app.sidekiq, SIDEKIQ_STACKS
    journals = app.journals
    assert_in_their_spans samples, journals
    assert_labelled samples, journals

    unknown = samples.select { _1.include?('"kind":"unknown"') }
    note "#{unknown.size} of #{samples.size} samples hold an unknown frame"
    assert unknown.size < samples.size * MAX_UNKNOWN,
           "too many: #{unknown.map { _1[/\(unknown[^"]*/] }.tally}"
  end
end

COUNTED.each do |method, (key, argument)|
  KTAP.test("interpreter: method: sees each call of #{key}", timeout: TIMEOUT) do
    need_module
    seen, counted = calls_of(depot("interpreter"), method, 12)
    assert counted.values.sum >= 12, "the journal has only #{counted}"
    assert_equal counted, seen, "calls by pid and #{argument}"
  end

  KTAP.test("yjit: method: sees compiled calls of #{key}, none twice", timeout: TIMEOUT) do
    need_module
    seen, counted = calls_of(depot, method, 300)
    assert_equal({}, seen.reject { |call, count| count <= counted.fetch(call, 0) },
                 "calls by pid and #{argument} beyond #{counted}")
    assert_share MIN_CALLS, seen.values.sum, counted.values.sum, "calls were seen"
  end
end

KTAP.test("yjit: native stacks are whole, with SQLite inside its callers", timeout: TIMEOUT) do
  need_module
  samples = busy_samples(depot, SAMPLES, "--native")
  in_sqlite = parse_jsonl(samples.select { _1.include?("/libsqlite3.so") }.join)
  assert in_sqlite.any? { labels(_1).include?(STEP) }, "no sample in libsqlite3 under #{STEP}"
  in_sqlite.each { assert_inside_its_caller _1 }

  whole = samples.count do |sample|
    outermost = sample.rindex('"kind":')
    outermost && sample[outermost, 15] == '"kind":"native"' &&
      !sample.include?('"(unknown: native frames missing)"')
  end
  assert_share MIN_WHOLE, whole, samples.size, "samples are whole"
end

KTAP.test("yjit: the innermost Ruby frame has a line", timeout: TIMEOUT) do
  need_module
  tops = busy_samples(depot, 2 * SAMPLES).filter_map { _1[/"frames":\[(.*?"kind":"\w+")/, 1] }
  tops.select! { _1.end_with?('"kind":"ruby"') }
  assert_share MIN_LINES, tops.count { number(_1, "line").positive? }, tops.size, "have a line"
end
