# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Reads "wait" or "spin", makes system calls until its next line of input, and answers with what
# went wrong. They are made directly, because Ruby's own methods would hide an EINTR.
class Syscalls
  READ = 0
  POLL = 7
  NANOSLEEP = 35
  SIGTIMEDWAIT = 128
  EPOLL_WAIT = 232
  EPOLL_CTL = 233
  EPOLL_CREATE1 = 291
  NAP_MS = 2
  NAP = [0, NAP_MS * 1_000_000].pack("qq").freeze
  NO_SIGNALS = [0].pack("Q").freeze
  READABLE = [1, 0].pack("LQ").freeze

  def initialize
    @zero = File.open("/dev/zero")
    @buffer = "\0".b * (1 << 18)
    @epoll = syscall(EPOLL_CREATE1, 0)
    syscall(EPOLL_CTL, @epoll, 1, $stdin.fileno, address(READABLE))
  end

  def wait(timeout_ms = -1)
    syscall(EPOLL_WAIT, @epoll, address(@buffer), 1, timeout_ms)
  end

  def spin
    round until wait(NAP_MS).positive?
  end

  def round
    timed("nanosleep") { syscall(NANOSLEEP, address(NAP), 0) }
    timed("poll") { syscall(POLL, 0, 0, NAP_MS) }
    timed("sigtimedwait") do
      syscall(SIGTIMEDWAIT, address(NO_SIGNALS), 0, address(NAP), NO_SIGNALS.size)
    rescue Errno::EAGAIN
      nil
    end
    # This ends early if a signal is pending.
    count = syscall(READ, @zero.fileno, address(@buffer), @buffer.size)
    raise "a short read" if count < @buffer.size

    1000.times { Object.new }
    [Process.ppid].reverse_each { GC.start(full_mark: false) }
  end

  private

  # Kernel#syscall takes no string with a NUL in it.
  def address(string)
    [string].pack("P").unpack1("Q")
  end

  def timed(name)
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :millisecond)
    yield
    slept = Process.clock_gettime(Process::CLOCK_MONOTONIC, :millisecond) - start
    raise "a short #{name}" if slept < NAP_MS
  end
end

calls = Syscalls.new
$stdout.sync = true
puts "ready"
while (line = $stdin.gets(chomp: true))
  puts "begun"
  begin
    calls.public_send(line)
    puts "undisturbed"
  rescue SystemCallError, RuntimeError => e
    puts e.message
  end
  $stdin.gets
end
