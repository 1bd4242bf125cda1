# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The part of selftests/Makefile that runs the tests on the debug kernel, and builds faults.ko.

.PHONY: check-debug
check-debug: setup
	@tools/setup kernel debug
	@tools/fixtures/prepare
	@./run -r -k debug $(wildcard guest/debug/*_test.rb) guest

faults-%: $(B)/%/faults/faults.ko ;

# Kbuild writes beside the sources, so it gets a copy.
.PRECIOUS: $(B)/%/faults/faults.ko
$(B)/%/faults/faults.ko: guest/debug/faults.[ch] guest/debug/Kbuild $(B)/%/rprof.ko
	@mkdir -p $(@D)
	@cp guest/debug/faults.[ch] guest/debug/Kbuild $(@D)
	@. tools/env && MAKEFLAGS= make -s -C "$$(headers $*)" M='$(@D)' KCFLAGS=-Werror modules

$(B)/debug/rprof.ko: tools/debug/kernel.config
