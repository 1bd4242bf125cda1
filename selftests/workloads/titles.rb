# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Forks a worker for each of its arguments, which says its pid. That is also its title, but the last
# overflows the arguments. A worker calls getppid() at SIGUSR1, and at SIGUSR2 then exits at once.

$stdout.sync = true
titles = ARGV.dup
titles[-1] += " #{'long ' * 40}end"
titles.each do |title|
  fork do
    Process.setproctitle(title)
    trap(:USR1) { Process.ppid }
    trap(:USR2) { exit!(Process.ppid.positive?) }
    puts Process.pid
    loop { sleep }
  end
  $stdin.gets
end
Process.waitall
