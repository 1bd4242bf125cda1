#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the tests of unit/race/race.c. gcc 12's ThreadSanitizer cannot start where addresses are very
# random, so they are fixed if the machine allows it.
# make: races
# cost: 2

require_relative "../lib/paths"

fixed = system("setarch", "-R", "true", err: File::NULL) ? %w[setarch -R] : []
exec(*fixed, "#{Paths::BUILD}/tsan/race")
