# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Ruby execs a shell that execs Ruby again, as launchers and version managers do.
# Right: samples from both Ruby programs under one pid, the second with none of the first's frames.
require_relative "probe"
require "rbconfig"

def launcher
  Probe.here
  exec("/bin/sh", "-c", 'exec "$@"', "sh", RbConfig.ruby, __FILE__, "application")
end

def application
  Probe.here
end

ARGV[0] == "application" ? application : launcher
