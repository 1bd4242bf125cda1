# SPDX-License-Identifier: GPL-2.0-only OR MIT
obj-m := rprof.o

rprof-y := $(addprefix module/, \
	main.o netlink.o session.o target.o follow.o sample.o drain.o \
	source/source.o source/cpu.o source/uprobe.o source/kprobe.o \
	core/walk.o core/describe.o core/owner.o core/line.o core/thread.o core/reader.o \
	core/seen.o core/ring.o)

ccflags-y := -I$(src)/include -I$(src)/module

# The handlers must not call the tracer that may have called them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
