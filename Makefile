# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds the module and the tools; `make help` lists the targets.

# The running kernel's headers or, on a machine that has none, the newest for its processor.
debian_arch = $(shell dpkg --print-architecture 2>/dev/null)
KDIR ?= $(firstword $(wildcard /lib/modules/$(shell uname -r)/build) \
	$(shell ls -dvr /usr/src/linux-headers-*-$(debian_arch) 2>/dev/null))

MAKEFLAGS += --no-print-directory
SELFTESTS := check check-matrix check-corrupt check-ruby fuzz lint demo bench
SELFTESTS += check-faults check-storm check-soak check-debug check-parallel

.PHONY: all module tools clean help check-install compile_commands.json $(SELFTESTS)

all: module tools

module:
	@test -f '$(KDIR)/Makefile' || { \
		echo "no kernel headers$(if $(KDIR), in $(KDIR)); install linux-headers-$(or $(debian_arch),ARCH) or kernel-devel, or pass KDIR=DIR" >&2; \
		exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

tools:
	$(MAKE) -C ctl

include dist/install.mk

$(SELFTESTS):
	@$(MAKE) -C selftests $@

# Slow: the guest does its own compiling.
check-install:
	@$(MAKE) -C selftests setup
	RPROF_MATRIX=all selftests/run install

INSTALL_PATH ?= $(RPROF_BUILD)/kselftest
.PHONY: overhead kselftest-install

kselftest-install: all
	@$(MAKE) -C selftests/bench/overhead KDIR='$(abspath $(KDIR))' MODULE='$(CURDIR)/rprof.ko' \
		TOOLS='$(CURDIR)/ctl' OUTPUT='$(abspath $(RPROF_BUILD))/overhead' \
		INSTALL_PATH='$(abspath $(INSTALL_PATH))'

# Unlike the other tests, this loads modules on the machine that it runs on.
overhead: kselftest-install
	'$(abspath $(INSTALL_PATH))/run_kselftest.sh'

compile_commands.json:
	bear -- $(MAKE) clean all

clean:
	$(MAKE) -C ctl clean
	$(MAKE) -C selftests clean
	find module \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' \) -delete
	$(RM) rprof.ko rprof.o rprof.mod* rprof.features.h .rprof.* .module-common.o* ..module-common.o* \
		Module.symvers .Module.symvers.cmd modules.order .modules.order.cmd

help:
	@echo 'make [KDIR=DIR]          rprof.ko for the kernel headers in DIR, and the tools in ctl/'
	@echo 'make module | tools      one half only'
	@echo 'make install             the module and the tools; takes KDIR, PREFIX and DESTDIR'
	@echo 'make install-dkms        the same, with DKMS to build the module for each new kernel'
	@echo 'make uninstall | uninstall-dkms'
	@echo 'make deb                 the packages rprofctl and rprof-dkms, in build/deb'
	@echo "make demo [ARGS='...']   profile a Ruby program in a throw-away guest"
	@echo '     [KERNEL=SERIES]     on Linux 5.10, 6.1 (the default), 6.12 or newest'
	@echo '     [ARCH=arm64]        of another processor; bench and check-matrix take this too'
	@echo 'make check               install what is missing, then run the linters and the tests'
	@echo 'make check-matrix        stacks and events on every Ruby, kernel and kind of process'
	@echo 'make check-debug         every guest test on a kernel with KASAN, lockdep and kmemleak'
	@echo 'make check-parallel      storms of sessions and forks on CPUs that run at the same time'
	@echo 'make check-faults        throttling, and faults from outside a session, at full size'
	@echo 'make check-storm         1,000 sessions and 200 loads amid forks, on each kernel'
	@echo 'make check-soak          an hour of every event on Puma, on each kernel'
	@echo 'make check-install       the tests of installing, with the guest doing the compiling'
	@echo "make check-ruby          Ruby's own tests, with every event on and without"
	@echo 'make check-corrupt       every event on every damaged VM, and the bound on handlers'
	@echo 'make fuzz                each fuzzer for ten minutes; takes FUZZERS and FUZZ_SECONDS'
	@echo 'make lint                the linters alone'
	@echo 'make bench               the overhead tables'
	@echo 'sudo make overhead       what each probe costs on this machine; loads the module here'
	@echo 'make kselftest-install   that selftest, in INSTALL_PATH (build/kselftest)'
	@echo 'make compile_commands.json'
	@echo 'make clean'
