# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

require_relative "../workloads/processor"

# Where the tests find things. Run by hand they use what `make` built; tools/env has the same names.
module Paths
  def self.setting(name, default) = File.expand_path(ENV.fetch(name, default))

  ROOT = File.expand_path("../..", __dir__)
  WORKLOADS = "#{ROOT}/selftests/workloads".freeze
  BUILD = setting("RPROF_BUILD", "#{ROOT}/build")
  CACHE = setting("RPROF_TEST_CACHE", "#{ENV.fetch('XDG_CACHE_HOME', '~/.cache')}/rprof-tests")
  TOOLS = setting("RPROF_TOOLS", "#{ROOT}/ctl")
  MODULE = setting("RPROF_MODULE", "#{ROOT}/rprof.ko")
  RPROFCTL = "#{TOOLS}/rprofctl".freeze
  INSPECT = "#{TOOLS}/rprof-inspect".freeze
  REPORT = "#{TOOLS}/rprof-report".freeze
end
