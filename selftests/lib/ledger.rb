# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Remembers the test programs that have passed, so that a long run can go on where it stopped.

require "digest"
require "fileutils"
require_relative "paths"

# A pass holds for one program on one kernel, until it or the code that it rests on changes.
module Ledger
  SHARED = "{Kbuild,{ctl,include,module}/**/*,selftests/{lib,tools,workloads}/**/*}"
  BUILT = %r{/\.obj/|\.(o|ko|cmd|d)\z|\Actl/rprof}

  def self.shared
    @shared ||= Dir.glob(SHARED, base: Paths::ROOT).grep_v(BUILT).map { "#{Paths::ROOT}/#{_1}" }
                   .select { File.file?(_1) }.map { Digest::SHA256.file(_1).hexdigest }.join
  end

  def self.path(job)
    kernel = job.kernel && File.realpath("#{Paths::CACHE}/kernels/#{job.kernel}")
    facts = [shared, File.read(job.source), job.part, kernel,
             *ENV.values_at("RPROF_MATRIX", "RPROF_NO_SKIP", "RPROF_SEED")]
    "#{Paths::BUILD}/passed/#{Digest::SHA256.hexdigest(facts.inspect)}"
  end

  # What the job printed when it passed, or nil.
  def self.recall(job) = (File.read(path(job)) if File.exist?(path(job)))

  def self.keep(job, output)
    FileUtils.mkdir_p(File.dirname(path(job)))
    File.write("#{path(job)}.partial", output)
    File.rename("#{path(job)}.partial", path(job))
  end
end
