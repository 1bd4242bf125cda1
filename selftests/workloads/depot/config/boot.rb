# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Does the work of Bundler and Bootsnap, from what tools/fixtures/precompile has left in the root.
# In a guest, each look at a file is slow, and so is compiling it.

module Boot
  REVISION, FOLDERS, PATHS, EXTENTS = Marshal.load(File.binread("/var/cache/features")) # rubocop:disable Security/MarshalLoad
  ISEQS = File.open("/var/cache/iseqs", "rb")

  def self.iseq(path)
    offset, size = EXTENTS[path]
    RubyVM::InstructionSequence.load_from_binary(ISEQS.pread(size, offset)) if offset
  end
end

abort "the fixture rails is for another Ruby; delete it" unless Boot::REVISION == RUBY_REVISION

Encoding.default_external = Encoding::UTF_8
$LOAD_PATH.replace(Boot::FOLDERS)
RubyVM::InstructionSequence.define_singleton_method(:load_iseq) { |path| Boot.iseq(path) }

module Kernel
  alias search_and_require require

  def require(feature) = search_and_require(Boot::PATHS.fetch(feature, feature))

  private :require, :search_and_require
end

# Rails needs Gem::Version and Gem.path, but no gem is looked for: all are on the load path.
plain_require = Kernel.instance_method(:require)
require "rubygems"
Kernel.class_eval do
  define_method(:require, plain_require)
  def gem(*) = true
  private :require, :gem
end
