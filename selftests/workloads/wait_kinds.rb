# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# After a line on stdin, has a thread in each wait that Ruby offers, and prints their number. The
# first word of a thread's name is the kind of its wait. With the argument "dns" it also plays a
# name server that never answers, which /etc/resolv.conf must name: 127.0.0.1.

require "monitor"
require "socket"

$stdout.sync = true
PIPE = IO.pipe
STUCK = ["cat", { in: PIPE[0] }].freeze

def start(name, &wait)
  thread = Thread.new(&wait)
  thread.name = name
  Thread.pass until thread.stop?
  thread
end

def sleeps
  forever = start("sleep forever") { sleep }
  start("sleep timed") { sleep 3600 }
  start("sleep select") { IO.select(nil, nil, nil, 3600) }
  start("sleep stop") { Thread.stop }
  start("sleep pop") { Queue.new.pop }
  start("sleep push") { SizedQueue.new(1) << 1 << 2 }
  start("sleep join") { forever.join }
  start("sleep timed join") { forever.join(3600) }
  start("sleep condition") { Mutex.new.tap(&:lock).then { |it| ConditionVariable.new.wait(it) } }
  start("sleep monitor") { Monitor.new.tap(&:enter).new_cond.wait(3600) }
  start("sleep ractor") { Ractor.receive } if defined?(Ractor)
end

def locks
  [Mutex.new.tap(&:lock), Monitor.new.tap(&:enter)].each do |lock|
    start("lock #{lock.class}") { lock.synchronize { nil } }
  end
  File.write("slow.rb", "sleep")
  Object.autoload(:Slow, "./slow.rb")
  start("sleep loader") { Slow }
  start("lock autoload") { Slow }
  start("lock const_get") { Object.const_get(:Slow) }
  start("lock require") { require "./slow" }
end

def children
  pids = Array.new(3) { spawn(*STUCK) }
  start("io wait") { Process.wait(pids[0]) }
  start("io wait for any") { Process.wait }
  start("io status") { Process::Status.wait(pids[1]) } if Process::Status.respond_to?(:wait)
  Process.detach(pids[2]).name = "io detach"
  start("io system") { system(*STUCK) }
  start("io backticks") { `exec sleep 3600` }
  start("io close") { IO.popen(%w[sleep 3600]).close }
end

def descriptors
  File.mkfifo("fifo")
  start("io read") { PIPE[0].read(1) }
  start("io select") { IO.select([PIPE[0]]) }
  start("io write") { (@full = IO.pipe)[1].write("x" * 1_000_000) }
  start("io copy") { IO.copy_stream((@quiet = IO.pipe)[0], PIPE[1]) }
  start("io open") { File.open("fifo") }
  start("io accept") { UNIXServer.new("socket").accept }
  start("io receive") { (@pair = UNIXSocket.pair)[0].recv(1) }
end

def lookups
  (@silent = UDPSocket.new).bind("127.0.0.1", 53)
  start("io getaddrinfo") { Addrinfo.getaddrinfo("db.test", 80) }
  start("io getnameinfo") { Socket.getnameinfo(["AF_INET", 80, "127.0.0.9"]) }
  start("io getaddress") { IPSocket.getaddress("db.test") }
  start("io TCPSocket") { TCPSocket.new("db.test", 80) }
  start("io TCPServer") { TCPServer.new("db.test", 80) }
  start("io UDPSocket") { UDPSocket.new.connect("db.test", 80) }
end

puts "ready"
$stdin.gets
sleeps
locks
children
descriptors
lookups if ARGV.include?("dns")
Thread.main.name = "io main"
pid = spawn(*STUCK)
puts Thread.list.size
Process.wait(pid)
