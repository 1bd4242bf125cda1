# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Work whose timing could fool a sampler. Reads lines such as "in_threads 100 800", and calls that
# method of Rhythms. Times are in microseconds.
class Rhythms
  def now
    Process.clock_gettime(Process::CLOCK_MONOTONIC, :microsecond)
  end

  def ran
    Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :microsecond)
  end

  def spin(till)
    nil while now < till
  end

  def quarter(till)
    spin(till)
  end

  def rest(till)
    spin(till)
  end

  # Never off the CPU.
  def beats(count, period)
    start = now
    count.times do |beat|
      quarter(start + (beat * period) + (period / 4))
      rest(start + ((beat + 1) * period))
    end
  end

  def work(length)
    till = ran + length
    nil while ran < till
  end

  def first(length)
    work(length)
  end

  def second(length)
    work(length)
  end

  def third(length)
    work(length)
  end

  def request(length)
    [first(length), second(length), third(length)]
  end

  def in_threads(count, length)
    count.times { Thread.new { request(length) }.join }
  end

  def in_forks(count, length)
    count.times { Process.wait(fork { request(length) && exit!(0) }) }
  end

  def in_bursts(count, length)
    count.times { request(length) && sleep(length / 1e6) }
  end
end

$stdout.sync = true
puts "ready"
while (line = $stdin.gets)
  name, *numbers = line.split
  Rhythms.new.public_send(name, *numbers.map(&:to_i))
  puts 0
end
