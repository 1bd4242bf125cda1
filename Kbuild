# SPDX-License-Identifier: GPL-2.0-only OR MIT
obj-m := rprof.o

rprof-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/module/*.c $(src)/module/*/*.c)))

rprof-root := $(src)
rprof-objects := $(rprof-y)
include $(rprof-root)/module/features.mk
