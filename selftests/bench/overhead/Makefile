# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds the overhead selftest, and installs it with a copy of the product that it measures.
# The top Makefile and ../../Makefile call this one, with:
#
#   KDIR          the kernel's headers
#   MODULE, TOOLS rprof.ko, and the directory of rprofctl
#   OUTPUT        where to build
#   INSTALL_PATH  where to install

root := $(abspath ../../..)
# The layout is that of selftests/, so that each file finds what it requires.
to := $(INSTALL_PATH)/bench/overhead
sources := $(wildcard module/*) $(shell find ../../../module ../../../include -name '*.[ch]')

.PHONY: install
.DELETE_ON_ERROR:

install: $(OUTPUT)/calls.so $(OUTPUT)/rprof_bench.ko
	install -D -m 755 -t '$(INSTALL_PATH)' run_kselftest.sh
	echo overhead:overhead_test.rb >'$(INSTALL_PATH)/kselftest-list.txt'
	install -D -m 755 -t '$(to)' overhead_test.rb '$(TOOLS)/rprofctl' '$(TOOLS)/rprof-inspect' \
		'$(TOOLS)/rprof-report'
	install -m 644 -t '$(to)' $^ '$(MODULE)' kprobes.rb results.rb rig.rb rows.rb target.rb
	install -D -m 644 -t '$(INSTALL_PATH)/bench' ../deep.rb
	install -D -m 644 -t '$(INSTALL_PATH)/workloads' ../../workloads/processor.rb
	install -D -m 644 -t '$(INSTALL_PATH)/lib' \
		$(patsubst %,../../lib/%.rb,ktap paths processes rprofctl)

$(OUTPUT)/calls.so: calls.c ruby_api.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -O2 -Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror) -fPIC -shared \
		-o $@ $<

# Kbuild writes beside the sources, so it gets a copy.
$(OUTPUT)/rprof_bench.ko: $(sources) $(OUTPUT)/kdir
	cp -p module/* '$(OUTPUT)'
	$(MAKE) -C '$(KDIR)' M='$(OUTPUT)' RPROF_ROOT='$(root)' $(if $(WERROR),KCFLAGS=-Werror) modules
	@touch $@

# Changes when KDIR does.
$(OUTPUT)/kdir: FORCE
	@mkdir -p $(@D)
	@[ "$$(cat $@ 2>/dev/null)" = '$(realpath $(KDIR))' ] || echo '$(realpath $(KDIR))' >$@

FORCE:
