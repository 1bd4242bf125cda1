# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Fits the objects in $(rprof-objects) to the kernel. $(rprof-root) is the top of the tree.

ccflags-y += -I$(rprof-root)/include -I$(rprof-root)/module -I$(obj)
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)

# The handlers must not call the tracer that may have called them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

filechk_features = $(CONFIG_SHELL) $(rprof-root)/module/features.sh \
	$(objtree)/include/config/auto.conf $(CC) $(filter-out -Wp$(comma)-M%,$(c_flags))

$(obj)/rprof.features.h: FORCE
	$(call filechk,features)

$(addprefix $(obj)/,$(rprof-objects)): $(obj)/rprof.features.h

clean-files := rprof.features.h
