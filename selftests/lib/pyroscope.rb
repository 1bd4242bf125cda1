# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "json"
require_relative "ingest"
require_relative "stand_in"

# A stand-in for Grafana Pyroscope's push API, on loopback. It is written from Pyroscope's API
# reference and its source at commit 3fe6a457, and applies that version's default limits. An answer
# in its script is a status and header lines.
class Pyroscope < StandIn
  include Ingest

  PATH = "/push.v1.PusherService/Push"
  CODES = { 400 => "invalid_argument", 429 => "resource_exhausted", 500 => "unknown" }.freeze

  # Gets a series's labels before it is taken, and gives a status and a message to refuse it with.
  attr_writer :gate

  def profiles = @profiles ||= []

  private

  def admit(labels) = @gate&.call(labels)&.then { throw :refuse, _1 }

  def answer(request)
    return [404, "404 page not found"] unless request.path == @prefix + PATH
    return [415, ""] unless request.headers["content-type"] == "application/proto"

    scripted&.then { return [*_1, JSON.generate(message: "as scripted")] }

    refusal = catch(:refuse) { return take(Message.parse(request.body)) }
    status, message = refusal.is_a?(Array) ? refusal : [400, refusal]
    [status, JSON.generate(code: CODES.fetch(status), message:)]
  end
end
