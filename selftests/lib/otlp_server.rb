# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "zlib"
require_relative "stand_in"

# A stand-in for a server of OTLP/HTTP, written from docs/specification.md of opentelemetry-proto
# 1.11. An answer in its script is a status, header lines and a body.
class OtlpServer < StandIn
  PATH = "/v1development/profiles"
  PROTOBUF = "Content-Type: application/x-protobuf"

  # The messages that it has taken, after gzip.
  def messages = @messages ||= []

  private

  def answer(request)
    return [404, "404 page not found"] unless request.path == @prefix + PATH
    return [415, ""] unless request.headers["content-type"] == "application/x-protobuf"

    scripted || take(request)
  end

  def take(request)
    zipped = request.headers["content-encoding"] == "gzip"
    messages << (zipped ? Zlib.gunzip(request.body) : request.body)
    [200, PROTOBUF, ""]
  end
end
