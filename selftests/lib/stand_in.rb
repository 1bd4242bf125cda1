# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require "socket"

# No request of a test may leave this machine by way of a proxy.
ENV["no_proxy"] = "*"

# An HTTP server on loopback that can answer with any status, hang, hang up, or use TLS. A subclass
# has `answer`, which gives a request's status, header lines and body.
class StandIn
  Request = Struct.new(:path, :headers, :body, :time)

  # `answers` is the script for the next requests, and may also hold :hang and :drop. `rest` is for
  # those after them. nil takes the profile.
  attr_reader :requests, :answers, :port
  attr_accessor :rest

  def initialize(tls: nil, prefix: "")
    @requests = []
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

  def scripted
    (answers.shift || rest).tap do |step|
      sleep if step == :hang
      raise Errno::ECONNRESET if step == :drop
    end
  end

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
end
