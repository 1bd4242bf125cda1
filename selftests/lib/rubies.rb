# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The interpreters that the tests profile.

require_relative "ktap"
require_relative "paths"

# `version` is the series, such as "3.4".
Ruby = Struct.new(:name, :version, :path) do
  # Each that the tests cover. tools/fixtures/prepare fetches them.
  def self.series = %w[2.6 2.7 3.1 3.2 3.3 3.4 4.0]

  def self.debian = new("Debian's 3.1", "3.1", "/usr/bin/ruby")

  # Whether this is a guest of another processor than the host's. It has only Debian's two Rubies.
  def self.foreign? = ENV.key?("RPROF_FOREIGN")

  def self.conda(version)
    return new("Debian's #{version}", version, "/usr/bin/ruby#{version}") if foreign?

    new("conda-forge's #{version}", version, "#{Paths::CACHE}/ruby/#{version}/bin/ruby")
  end

  def self.recent = conda(foreign? ? "3.3" : "3.4")

  # One stripped Ruby whose own labels lack owners, and one with symbols whose labels have them.
  def self.both = [debian, recent]

  # One of each series.
  def self.all = series.map { |version| version == debian.version ? debian : conda(version) }

  # The versions to test: always these, and under `make check-matrix` the others too.
  def self.versions(always, others = series)
    ENV["RPROF_MATRIX"] == "all" ? always | others : always
  end

  # The path of the libruby that a process has mapped.
  def self.library(pid = "self") = File.read("/proc/#{pid}/maps")[%r{/.*/libruby.*}]

  def to_s = name

  def before?(other) = (version.split(".").map(&:to_i) <=> other.split(".").map(&:to_i)).negative?

  def lacks_jit?(args) = Ruby.foreign? && path.start_with?("/usr/") && args.grep(/\A--.jit/).any?

  # The command line that runs this Ruby. Loading RubyGems takes seconds under emulation.
  def command(*args, gems: false)
    return Ruby.yjit.command(*args, gems:) if lacks_jit?(args) && version == "3.3"
    raise KTAP::Skip, "#{name} has no JIT for this guest" if lacks_jit?(args)

    unless File.executable?(path)
      raise KTAP::Skip, "Debian has no Ruby #{version} for this guest" if Ruby.foreign?

      KTAP.missing "#{name} is not installed; `make check` fetches it when micromamba is on PATH"
    end
    [path, *("--disable-gems" unless gems), *args.map(&:to_s)]
  end
end
