# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The part of selftests/Makefile that runs the tests on the debug kernel, and builds faults.ko.

.PHONY: check-debug
check-debug: setup
	@qemu/setup kernel debug
	@fixtures/prepare
	@./run -k debug $(wildcard debug/*_test.rb) guest

faults-%: $(B)/%/faults/faults.ko ;

# Kbuild writes beside the sources, so it gets a copy.
.PRECIOUS: $(B)/%/faults/faults.ko
$(B)/%/faults/faults.ko: debug/faults.[ch] debug/Kbuild $(B)/%/rprof.ko
	@mkdir -p $(@D)
	@cp debug/faults.[ch] debug/Kbuild $(@D)
	@. qemu/env && MAKEFLAGS= make -s -C "$$(headers $*)" M='$(@D)' KCFLAGS=-Werror modules

$(B)/debug/rprof.ko: debug/kernel.config
