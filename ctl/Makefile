# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds the three programs, and rprof-layout. O=DIR builds them elsewhere.

O ?= .
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PROTOC ?= protoc-c

# The processor that the compiler is for, as the folders name it.
arch := $(shell echo RPROF_ARCH | $(CC) $(CPPFLAGS) -I../module -include base/arch.h -E -P - | tail -n 1)

flags := -std=gnu11 -D_GNU_SOURCE -I. -I../include -I../module -I$(O)/.obj -MMD -MP \
	-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
	-Wno-unused-parameter -fstack-protector-strong -ffunction-sections $(if $(WERROR),-Werror)

# What the tools share with the module.
portable := ../module/base/ring.c $(wildcard $(addprefix ../module/,native/*.c ruby/*.c expr/*.c))

objects = $(patsubst %.c,$(O)/.obj/%.o,$(1))

# Each program takes from this only what it uses.
common := $(call objects,$(wildcard lib/*.c names/*.c capture/*.c) $(portable:../module/%=%))
control := $(call objects,$(wildcard control/*.c control/*/*.c))
inspect := $(call objects,$(wildcard inspect/*/*.c inspect/arch/$(arch)/*.c))
report := $(call objects,$(wildcard report/*/*.c))
protos := $(patsubst report/%.proto,$(O)/.obj/%.pb-c.o,$(wildcard report/proto/*.proto))
layout := $(call objects,$(addprefix inspect/,layout/tables/generate.c layout/dwarf.c \
	layout/fields.c elf/elf.c))
programs := $(addprefix $(O)/,rprofctl rprof-inspect rprof-report rprof-layout)

.PHONY: all protos libraries clean
all: $(programs)
protos: $(protos)

# Names all that is missing at once, where the compiler would name one header.
libraries:
	@missing=; \
	for name in libmnl libelf libdw liblzma capstone libseccomp yajl zlib libprotobuf-c libcurl \
		ncursesw; do \
		$(PKG_CONFIG) --exists $$name || missing="$$missing $$name"; \
	done 2>/dev/null; \
	$(CC) $(CPPFLAGS) -E -include uthash.h - </dev/null >/dev/null 2>&1 || missing="$$missing uthash"; \
	$(CC) $(LDFLAGS) -shared -o /dev/null -liberty 2>/dev/null || missing="$$missing libiberty"; \
	for name in $(firstword $(CC)) $(PKG_CONFIG) $(PROTOC); do \
		command -v $$name >/dev/null || missing="$$missing $$name"; \
	done; \
	[ -z "$$missing" ] || { \
		echo "rprof needs these, with their development files:$$missing" >&2; exit 1; }

$(common) $(control) $(inspect) $(report) $(layout) $(protos:.o=.h): | libraries

# Root's code is to be small. It does nothing for each sample but copy it, which -Os would do
# a byte at a time.
$(control): override CFLAGS += -Os
$(call objects,control/helper/feed.c $(wildcard control/link/*.c)): override CFLAGS += -fno-builtin-memcpy

$(O)/rprofctl: libs := libmnl
$(O)/rprofctl: $(control)
$(O)/rprof-inspect: libs := libelf libdw liblzma capstone libseccomp
# pkg-config does not know this one.
$(O)/rprof-inspect: other_libs := -liberty
# It compiles the expressions in the files of frameworks.
$(O)/rprof-inspect: $(inspect) $(call objects,$(wildcard control/expr/*.c))
$(O)/rprof-report: libs := yajl zlib libprotobuf-c ncursesw
$(O)/rprof-report: $(report) $(protos)
$(O)/rprof-layout: libs := libelf libdw
$(O)/rprof-layout: $(layout)

$(programs): $(O)/.obj/common.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $< -Wl,--gc-sections,--as-needed,-z,now \
		$(shell $(PKG_CONFIG) --libs $(libs)) $(other_libs) -lm -pthread

$(O)/.obj/common.a: $(common)
# For tests and benchmarks that drive a part of rprofctl or of rprof-inspect.
$(O)/.obj/engine.a: $(common) $(filter-out %/main.o,$(control) $(inspect))

$(O)/.obj/%.a:
	$(RM) $@
	$(AR) qcs $@ $^

vpath %.c ../module

$(O)/.obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# The compiler does not list what the assembler includes.
$(O)/.obj/report/html/assets.o: $(wildcard $(addprefix report/html/*.,html css js))
$(O)/.obj/inspect/framework/builtin.o: $(wildcard inspect/framework/builtin/*)

# The generated headers must be there before the first build has found out who includes them.
$(report): | $(protos:.o=.h)

$(O)/.obj/proto/%.pb-c.c $(O)/.obj/proto/%.pb-c.h: report/proto/%.proto
	@mkdir -p $(@D)
	$(PROTOC) --proto_path=report --c_out=$(O)/.obj $<

.SECONDARY: $(protos:.o=.c)
$(protos): %.o: %.c
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	$(RM) -r $(O)/.obj $(programs)

-include $(patsubst %.o,%.d,$(sort $(common) $(control) $(inspect) $(report) $(layout)))
