# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Calls the probe under as many frames as the argument says.
require_relative "cases/probe"

def ping(left)
  left.zero? ? Probe.here : pong(left - 1)
end

def pong(left)
  left.zero? ? Probe.here : ping(left - 1)
end

ping(Integer(ARGV.fetch(0, 2)))
