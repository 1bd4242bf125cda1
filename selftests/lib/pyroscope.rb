# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "json"
require "socket"
require_relative "ingest"

# No request of a test may leave this machine by way of a proxy.
ENV["no_proxy"] = "*"

# A stand-in for Grafana Pyroscope's push API, on loopback. It is written from Pyroscope's API
# reference and its source at commit 3fe6a457, and applies that version's default limits. It can
# answer with any status, hang, or use TLS.
class Pyroscope
  include Ingest

  PATH = "/push.v1.PusherService/Push"
  CODES = { 400 => "invalid_argument", 429 => "resource_exhausted", 500 => "unknown" }.freeze

  Request = Struct.new(:path, :headers, :body, :time)

  # `answers` are for the next requests: a status and header lines, or :hang. `rest` is for those
  # after them, and nil takes the profile.
  attr_reader :requests, :profiles, :answers, :port
  attr_accessor :rest
  # Gets a series's labels before it is taken, and gives a status and a message to refuse it with.
  attr_writer :gate

  def initialize(tls: nil, prefix: "")
    @requests = []
    @profiles = []
    @answers = []
    @prefix = prefix
    @tls = tls
    # Until it listens, the port is taken and refuses connections.
    @socket = Socket.new(:INET, :STREAM).tap { _1.bind(Addrinfo.tcp("127.0.0.1", 0)) }
    @port = @socket.local_address.ip_port
    @threads = []
  end

  def url = "http#{'s' if @tls}://127.0.0.1:#{port}#{@prefix}"

  def listen
    @socket.listen(8)
    @threads << Thread.new { loop { @threads << Thread.new(@socket.accept.first) { serve(_1) } } }
    self
  end

  def close
    @threads.each(&:kill)
    @socket.close
  end

  private

  def admit(labels) = @gate&.call(labels)&.then { throw :refuse, _1 }

  def serve(socket)
    client = @tls ? OpenSSL::SSL::SSLSocket.new(socket, @tls).tap(&:accept) : socket
    while (line = client.gets)
      status, *headers, body = answer(read_request(line, client))
      client.write(["HTTP/1.1 #{status} -", *headers, "Content-Length: #{body.bytesize}", "", body]
                   .join("\r\n"))
    end
  rescue SystemCallError, *(OpenSSL::SSL::SSLError if @tls)
    nil
  ensure
    socket.close
  end

  def read_request(line, client)
    headers = client.gets("\r\n\r\n").scan(/^(.*?): (.*)\r/).to_h.transform_keys(&:downcase)
    Request.new(line[/\APOST (\S+)/, 1], headers, client.read(headers["content-length"].to_i),
                Process.clock_gettime(Process::CLOCK_MONOTONIC)).tap { requests << _1 }
  end

  def answer(request)
    return [404, "404 page not found"] unless request.path == @prefix + PATH
    return [415, ""] unless request.headers["content-type"] == "application/proto"

    scripted = answers.shift || rest
    sleep if scripted == :hang
    return [*scripted, JSON.generate(message: "as scripted")] if scripted

    refusal = catch(:refuse) { return take(Message.parse(request.body)) }
    status, message = refusal.is_a?(Array) ? refusal : [400, refusal]
    [status, JSON.generate(code: CODES.fetch(status), message:)]
  end
end
