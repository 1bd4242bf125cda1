# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Code in rescue and ensure clauses, reached normally, by an exception and by throw. Right: the
# frames Ruby reports, with "rescue in" and "ensure in" frames only on the versions that show them.
require_relative "probe"

def rescued
  raise "first"
rescue RuntimeError
  Probe.here
  begin
    raise "second"
  rescue RuntimeError
    [1].each { Probe.here }
  end
end

def ensured
  yield
ensure
  Probe.here
end

rescued
ensured { :normal }
catch(:out) { ensured { throw :out } }
begin
  ensured { raise "third" }
rescue RuntimeError
  Probe.here
end
