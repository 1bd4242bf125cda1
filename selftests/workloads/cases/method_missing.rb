# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Calls that land in method_missing (directly, through super and through a proxy) and const_missing.
# Right: frames are named after the hook that runs, not after the name that was asked for.
require_relative "probe"

class Finder
  def method_missing(_name, *)
    Probe.here
  end

  def self.const_missing(_name)
    Probe.here
  end
end

class CachedFinder < Finder
  def method_missing(name, *args)
    super
  end
end

class Proxy < BasicObject
  def method_missing(name, *args)
    ::Finder.new.__send__(name, *args)
  end
end

Finder.new.find_by_name
CachedFinder.new.find_by_date
Proxy.new.find_by_size
Finder::Absent
