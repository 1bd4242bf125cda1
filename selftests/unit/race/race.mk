# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The part of selftests/Makefile that builds unit/race_test.c, under ThreadSanitizer.

# These need unit/race/cpus.h too.
handlers := $(addprefix module/,governor ruby/reader ruby/slot $(addprefix hit/,buffers sample throttle) \
	$(addprefix alloc/,aim alloc blocks heap lookout pick point ractor track))
racing := unit/race_test.c $(wildcard unit/race/*.c) $(handlers:%=../%.c) \
	$(addprefix ../module/,base/ring.c hit/target.c alloc/set.c) \
	$(addprefix ../ctl/,report/push/spool.c lib/base.c lib/log.c lib/text.c)
racing_objects := $(patsubst $(abspath ..)/%.c,$(B)/tsan/%.o,$(abspath $(racing)))
# Each of these stands for unit/race/kernel.h.
stand_ins := $(patsubst %,$(B)/tsan/include/linux/%.h,atomic binfmts build_bug cpuhotplug hash \
	hw_breakpoint irq_work kref llist log2 mm mm_types moduleparam mutex percpu perf_event pid_namespace ptrace \
	random refcount sched sched/signal sched/task_stack sizes slab timekeeping vmalloc workqueue \
	xarray) $(B)/tsan/include/net/genetlink.h $(B)/tsan/include/trace/events/sched.h

$(stand_ins):
	@mkdir -p $(@D)
	echo '#include "kernel.h"' >$@

$(patsubst %,$(B)/tsan/%.o,$(handlers) selftests/unit/race/hits): private cflags += -include cpus.h \
	-Wno-missing-field-initializers -Wno-sign-compare

# It warns that it does not model fences; nothing here relies on one to order plain accesses.
$(B)/tsan/%.o: ../%.c | $(stand_ins) $(kselftest)
	@mkdir -p $(@D)
	$(CC) -I$(B)/tsan/include -Iunit/race $(cflags) -fsanitize=thread -Wno-tsan -c -o $@ $<

# These have a single thread, and need only the stand-ins.
unthreaded := $(B)/unit/slots_test $(B)/unit/targets_test
$(unthreaded): private cflags += -I$(B)/tsan/include -Iunit/race -Wno-missing-field-initializers
$(unthreaded): | $(stand_ins)

$(B)/unit/race_test: $(racing_objects)
	@mkdir -p $(@D)
	$(CC) -fsanitize=thread -o $@ $^

-include $(racing_objects:.o=.d)
