# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The part of selftests/Makefile that builds race/, under ThreadSanitizer.

racing := $(wildcard race/*.c) $(addprefix ../module/,core/ring.c target.c \
	source/alloc_set.c) $(addprefix ../ctl/,report/fleet/spool.c util/base.c util/log.c util/text.c)
racing_objects := $(patsubst $(abspath ..)/%.c,$(B)/tsan/%.o,$(abspath $(racing)))
# Each of these stands for race/kernel.h.
stand_ins := $(patsubst %,$(B)/tsan/include/linux/%.h,atomic binfmts refcount sched sched/signal \
	slab xarray)

$(stand_ins):
	@mkdir -p $(@D)
	echo '#include "kernel.h"' >$@

# It warns that it does not model fences; nothing here relies on one to order plain accesses.
$(B)/tsan/%.o: ../%.c | $(stand_ins) $(kselftest)
	@mkdir -p $(@D)
	$(CC) -I$(B)/tsan/include -Irace $(cflags) -fsanitize=thread -Wno-tsan -c -o $@ $<

# This one has a single thread, and needs only the stand-ins.
$(B)/unit/targets_test: private cflags += -I$(B)/tsan/include -Irace -Wno-missing-field-initializers
$(B)/unit/targets_test: | $(stand_ins)

.PHONY: races
races: $(B)/tsan/race ;

$(B)/tsan/race: $(racing_objects)
	$(CC) -fsanitize=thread -o $@ $^

-include $(racing_objects:.o=.d)
