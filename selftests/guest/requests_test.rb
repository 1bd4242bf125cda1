#!/usr/bin/ruby --disable-gems
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Runs the fuzzer of guest/impostor/requests.c.
# kernels: 6.1
# make: impostors
# cost: 15

require_relative "../lib/paths"

exec "#{Paths::BUILD}/guest/impostor/requests"
