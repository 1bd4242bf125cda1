# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Two forks and their parent each redefine one method and define a class, with names of their own
# but at the same addresses. Each then says its pid, its letter, and where its next object lies.
class Worker
  def work
    Process.ppid
  end
end

SOURCES = %w[a b c].to_h { |letter| [letter, <<~RUBY] }
  class Job#{letter.upcase}
    def run_#{letter} = Process.ppid
  end
  class Worker
    def work = Job#{letter.upcase}.new.run_#{letter}
  end
RUBY
FILES = SOURCES.keys.to_h { [_1, "#{_1}.rb"] }

worker = Worker.new
GC.disable
worker.work
letter = (fork && (fork ? "a" : "b")) || "c"
worker.work
eval(SOURCES[letter], TOPLEVEL_BINDING, FILES[letter]) # rubocop:disable Security/Eval
worker.work
$stdout.syswrite("#{Process.pid} #{letter} #{Object.new}\n")
Process.waitall
