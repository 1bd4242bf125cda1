# SPDX-License-Identifier: GPL-2.0-only OR MIT
obj-m := rprof.o

rprof-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/module/*.c $(src)/module/*/*.c)))

ccflags-y := -I$(src)/include -I$(src)/module

# The handlers must not call the tracer that may have called them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
