#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Includes point one way: a folder includes only itself and the folders after it.
# cost: 1

require_relative "../lib/ktap"
require_relative "../lib/paths"

PORTABLE = %w[module/expr module/ruby module/native module/base].freeze
COMMON = %w[ctl/names ctl/capture ctl/lib].freeze
# Documentation/architecture.rst says what each folder is for.
PROGRAMS = {
  "rprof.ko" => %w[module module/alloc module/source module/hit] + PORTABLE,
  "rprofctl" => %w[ctl/control] +
                %w[cmd session event target helper link expr].map { "ctl/control/#{_1}" } +
                %w[ctl/capture ctl/lib] + PORTABLE,
  "rprof-inspect" => %w[serve stack heap framework ruby code layout/tables layout arch elf]
           .map { "ctl/inspect/#{_1}" } + %w[ctl/control/expr] + COMMON + PORTABLE,
  "rprof-report" => %w[cmd event collect push top diff heap job export firefox html viewer print
                       profile].map { "ctl/report/#{_1}" } + COMMON
}.freeze
SOURCES = Dir.glob("{ctl,module}/**/*.[ch]", base: Paths::ROOT).freeze

# A processor's folder is a part of the one that it lies in.
def folder(file) = File.dirname(file).sub(%r{/(x86|arm64)\z}, "")

# The headers of ours that a file includes. Tables and generated code are no headers of ours.
def includes(file)
  File.read("#{Paths::ROOT}/#{file}").scan(/^#include "(.*\.h)"/).flatten.filter_map do |name|
    (["ctl/#{name}", "module/#{name}"] & SOURCES).first
  end
end

KTAP.test "every folder has a place" do
  assert_equal PROGRAMS.values.flatten.uniq.sort, SOURCES.map { folder(_1) }.uniq.sort
end

PROGRAMS.each do |program, folders|
  KTAP.test "the includes of #{program} point one way" do
    wrong = SOURCES.flat_map do |file|
      next [] unless (at = folders.index(folder(file)))

      includes(file).reject { folders.drop(at).include?(folder(_1)) }
                    .map { "#{file} includes #{_1}" }
    end
    assert wrong.empty?, wrong.join("\n")
  end
end
