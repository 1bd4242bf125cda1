# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# A framework of the user's own, in the version that the argument names. For each line on stdin it
# runs some chores, each with a statement.

require_relative "diary"

# Runs chores.
class Clerk
  VERSION = ARGV.fetch(0)
  Chore = Class.new { attr_accessor :kind, :ticket }

  def handle(chore)
    Diary.span("chore #{chore.kind}", 0.02, chore.ticket)
    query("SELECT * FROM safes WHERE code = 'hunter#{chore.ticket}' AND id IN (1, 2, 3)")
  end

  def query(text) = Diary.work(0.01) && text
end

$stdout.syswrite("ready\n")
while $stdin.gets
  %w[sweep dust].cycle.first(10).each_with_index do |kind, number|
    chore = Clerk::Chore.new
    chore.kind = kind
    chore.ticket = "T#{number}"
    Clerk.new.handle(chore)
  end
  $stdout.syswrite("done\n")
end
