# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "zlib"
require_relative "message"

# Takes a push request into `profiles`, or throws :refuse where Pyroscope would with its default
# limits: see pkg/distributor and pkg/validation in github.com/grafana/pyroscope.
module Ingest
  # `stacks` maps names, outermost first, to the sum of the last column.
  Profile = Struct.new(:labels, :uuid, :pprof, :columns, :time, :stacks, :sample_labels)

  private

  def check(condition, message) = condition || throw(:refuse, message)

  def text(bytes) = bytes.to_s.dup.force_encoding("UTF-8").tap { check _1.valid_encoding?, "UTF-8" }

  def take(request)
    check request[1].any?, "no profiles received"
    request[1].map { Message.parse(_1) }.each do |series|
      pairs = series[1].map { |label| Message.parse(label).values_at(1, 2).map { text(_1.last) } }
      check pairs.to_h.size == pairs.size, "duplicate label name"
      admit pairs.to_h
      series[2].map { Message.parse(_1) }.each do |raw|
        profiles << decode(Profile.new(pairs.to_h, raw[2].last, raw[1].last))
      end
    end
    [200, "Content-Type: application/proto", ""]
  end

  def decode(profile)
    bytes = Zlib.gunzip(profile.pprof)
    # Under its limit of 4 MB for a profile, but over the burst that its rate limit ever allows.
    check bytes.size <= 2 << 20, "the profile is too big"
    fields = Message.parse(bytes)
    texts = fields[6].map { text(_1) }
    check texts.first == "", "string 0 should be empty"
    profile.columns = fields[1].map { |column| pair(column, texts).join(":") }
    profile.time = fields[9].last
    check_head(profile)
    decode_samples(profile, fields, texts)
  end

  def pair(bytes, texts) = Message.parse(bytes).values_at(1, 2).map { texts.fetch(_1.last.to_i) }

  def check_head(profile)
    check profile.columns.any? && profile.columns.none?(/-/), "bad sample types"
    check (-3600..600).cover?((profile.time / 1e9) - Time.now.to_f), "outside of ingestion window"
    check profile.labels["__name__"]&.match?(/\A[a-z_]\w*\z/i), "invalid metric name"
    check_labels(profile.labels)
  end

  def check_labels(labels)
    check labels.size <= 30, "too many label names"
    check labels.all? { |name, value| name.match?(/\A[a-z_][\w.]*\z/i) && value.bytesize <= 2048 },
          "invalid labels"
  end

  def by_id(messages) = messages.map { Message.parse(_1) }.to_h { [_1[1].last, yield(_1)] }

  def decode_samples(profile, fields, texts)
    check fields[2].size <= 16_000, "too many samples"
    functions = by_id(fields[5]) { texts.fetch(_1[2].last) }
    names = by_id(fields[4]) { functions.fetch(Message.parse(_1[4].last)[1].last) }
    profile.stacks = Hash.new(0)
    profile.sample_labels = fields[2].map { add_sample(profile, Message.parse(_1), names, texts) }
                                     .uniq.each { check_labels(profile.labels.merge(_1)) }
    profile
  end

  def add_sample(profile, sample, names, texts)
    values = Message.numbers(sample[2])
    check values.size == profile.columns.size, "sample value length mismatch"
    profile.stacks[Message.numbers(sample[1]).reverse.map { names.fetch(_1) }] += values.last
    sample[3].to_h { pair(_1, texts) }
  end
end
