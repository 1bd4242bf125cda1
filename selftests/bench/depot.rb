# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# usage: depot.rb APPLICATION
# A round of the timed work is one request for each page of workloads/depot, through Rack and under
# YJIT.

require "#{ARGV.fetch(0)}/config/application"
require "#{ARGV.fetch(0)}/lib/traffic"
require_relative "timed"

# YJIT compiles a method at its 30th call.
WARM_ROUNDS = 40

def round = Traffic::PAGES.each_key { Traffic.serve(_1) }

round
RubyVM::YJIT.enable
WARM_ROUNDS.times { round }
Timed.serve { round }
