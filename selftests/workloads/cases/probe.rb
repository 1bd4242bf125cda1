# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Writes the caller's stack, as Ruby reports it, to $TRUTH as one JSON line, then holds it for
# $SPIN seconds. A right sample has exactly those frames outside `here`.
module Probe
  TRUTH = ENV["TRUTH"].to_s.empty? ? nil : File.expand_path(ENV["TRUTH"]).freeze
  SPIN = Float(ENV.fetch("SPIN", "0.5"))
  # An emulated CPU can stall for longer than a whole spin, and even its CPU clocks run on
  # meanwhile. So one lap, however long it took, counts for at most this many seconds.
  MAX_LAP = 0.002

  def self.here
    record(caller_locations(1), "")
    left = SPIN
    while left.positive?
      start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      i = 0
      i += 1 while i < 2_000
      left -= (Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) - start).clamp(0, MAX_LAP)
    end
  end

  def self.wait_here
    record(caller_locations(1), ',"idle":true')
    sleep SPIN
  end

  # One write in append mode, so lines from several threads and processes do not mix.
  def self.record(locations, extra)
    return unless TRUTH

    tid = File.readlink("/proc/thread-self")[/\d+\z/]
    frames = locations.map do |l|
      labels = %("base_label":#{quote(l.base_label)},"label":#{quote(l.label)})
      %({"path":#{quote(l.path)},"line":#{l.lineno},#{labels}})
    end
    line = %({"pid":#{Process.pid},"tid":#{tid},"frames":[#{frames.join(',')}]#{extra}}\n)
    File.open(TRUTH, "ab") { |f| f.syswrite(line) == line.bytesize or raise IOError, "short write" }
  end

  # Bytes are read as UTF-8, never transcoded. No json library: it is not Ractor-safe everywhere.
  def self.quote(string)
    return "null" unless string

    text = string.dup.force_encoding("UTF-8")
    text.scrub! { |bad| bad.bytes.map { |b| format("\\x%02X", b) }.join }
    %("#{text.gsub(/["\\\x00-\x1f]/) { |c| c < ' ' ? format('\\u%04x', c.ord) : "\\#{c}" }}")
  end
end
