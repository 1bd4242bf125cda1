# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Lets a test read OpenTelemetry's profiles with that project's own classes.

require "json"
require_relative "helper"

# A decoded message with its indices followed. It fails where the message breaks a rule that the
# comments of profiles.proto give.
class OtlpMessage
  # `stack` runs outermost first, and `link` is a trace's and a span's id in hex.
  Sample = Struct.new(:stack, :attributes, :link, :value)
  Frame = Struct.new(:name, :path, :line, :type)
  # `raw` has the fields that need no dictionary.
  Profile = Struct.new(:resource, :type, :attributes, :samples, :raw) do
    def stacks
      samples.each_with_object(Hash.new(0)) do |each, sums|
        sums[each.stack.map(&:name)] += each.value
      end
    end
  end

  BLANKS = {
    "string" => "", "stack" => { "location_indices" => [] },
    "link" => { "trace_id" => ["\0" * 16].pack("m0"), "span_id" => ["\0" * 8].pack("m0") }
  }.freeze
  TABLES = %w[mapping location function link string attribute stack].freeze

  attr_reader :profiles

  def initialize(json)
    @tables = TABLES.to_h { [_1, json.fetch("dictionary").fetch("#{_1}_table")] }
    @used = TABLES.to_h { [_1, { 0 => true }] }
    @profiles = json["resource_profiles"].flat_map { of_resource(_1) }
    @tables.each { |name, table| check_table(name, table) }
  end

  private

  def check(condition, message) = condition || raise(KTAP::Failure, message)

  def check_table(name, table)
    blank = BLANKS[name] ? table[0] == BLANKS[name] : (table[0].values - [0, "0", []]).empty?
    check blank, "the first #{name} is not blank"
    check table.uniq.size == table.size, "a #{name} is there twice"
    check @used[name].size == table.size, "a #{name} is not used"
  end

  def item(table, index)
    @used[table][index] = true
    @tables[table].fetch(index)
  end

  def text(message, field) = item("string", message["#{field}_strindex"])

  def value(any)
    kind, content = any.first
    return content["values"].map { value(_1) } if kind == "array_value"

    kind == "int_value" ? Integer(content) : content
  end

  def unique(pairs) = pairs.to_h.tap { check _1.size == pairs.size, "a key is there twice" }

  # One that has a unit is the value and the unit.
  def attributes(message)
    unique(message["attribute_indices"].map { item("attribute", _1) }.map do |each|
      unit = text(each, "unit")
      [text(each, "key"), unit.empty? ? value(each["value"]) : [value(each["value"]), unit]]
    end)
  end

  def of_resource(source)
    resource = unique(source["resource"]["attributes"].map { [_1["key"], value(_1["value"])] })
    check source["scope_profiles"].map { _1["scope"]["name"] } == %w[rprof], "not rprof's scope"
    source["scope_profiles"][0]["profiles"].map do |raw|
      Profile.new(resource, %w[type unit].map { text(raw["sample_type"], _1) }.join(":"),
                  attributes(raw), raw["samples"].map { sample(_1) }, raw)
    end
  end

  def sample(raw)
    check raw["values"].size == 1 && raw["timestamps_unix_nano"].empty?, "a sample is not one sum"
    stack = item("stack", raw["stack_index"])["location_indices"].reverse.map { frame(_1) }
    Sample.new(stack, attributes(raw), link(raw["link_index"]), Integer(raw["values"][0]))
  end

  def link(index)
    item("link", index).values.map { _1.unpack1("m").unpack1("H*") } unless index.zero?
  end

  def frame(index)
    location = item("location", index)
    line = location["lines"].first
    function = item("function", line["function_index"])
    Frame.new(text(function, "name"), text(function, "filename"), Integer(line["line"]),
              attributes(location).fetch("profile.frame.type"))
  end
end

# Mixed into every test.
module Otlp
  CLASSES = "#{Paths::CACHE}/opentelemetry-proto".freeze

  def otlp_profiles(bytes, type = "ProfilesData")
    OtlpMessage.new(JSON.parse(official("read", type, bytes))).profiles
  end

  def otlp_encode(type, fields) = official("write", type, JSON.generate(fields)).b

  private

  def official(action, type, input)
    execute! "#{Paths::ROOT}/selftests/tools/setup", "otlp"
    unless File.exist?("#{CLASSES}/.complete")
      KTAP.missing "OpenTelemetry's classes need micromamba"
    end
    File.binwrite("otlp.in", input)
    env = { "PYTHONPATH" => "#{CLASSES}:#{CLASSES}/lib/python3.11/site-packages" }
    execute!("sh", "-c", 'exec /usr/bin/python3 "$@" <otlp.in', "-", "#{__dir__}/otlp.py", action,
             type, env:).out
  end
end

KTAP::Context.include(Otlp)
