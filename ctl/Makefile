# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds rprofctl, rprof-report and rprof-layout. O=DIR builds them elsewhere.

O ?= .
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PROTOC ?= protoc-c

flags := -std=gnu11 -D_GNU_SOURCE -I. -I../include -I../module -I$(O)/.obj -MMD -MP \
	-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
	-Wno-unused-parameter -fstack-protector-strong $(if $(WERROR),-Werror)

# What the tools share with the module.
portable := ../module/base/ring.c $(wildcard ../module/ruby/*.c ../module/expr/*.c)

objects = $(patsubst %.c,$(O)/.obj/%.o,$(1))

lib := $(wildcard lib/*.c)
# All of rprofctl but its commands.
engine := $(call objects,$(filter-out control/cmd/%,$(wildcard control/*/*.c inspect/*/*.c)) $(lib) \
	capture/writer.c $(portable:../module/%=%))
ctl := $(call objects,control/main.c $(wildcard control/cmd/*.c)) $(engine)
protos := $(patsubst report/%.proto,$(O)/.obj/%.pb-c.o,$(wildcard report/proto/*.proto))
report := $(call objects,$(wildcard report/*/*.c capture/*.c) $(lib))
layout := $(call objects,$(addprefix inspect/,layout/tables/generate.c layout/dwarf.c \
	layout/fields.c elf/elf.c) $(lib))

.PHONY: all protos clean
all: $(O)/rprofctl $(O)/rprof-report $(O)/rprof-layout
protos: $(protos)

$(O)/rprofctl: libs := libmnl libelf libdw capstone yajl
$(O)/rprofctl: $(ctl)
$(O)/rprof-report: libs := yajl zlib libprotobuf-c ncursesw
$(O)/rprof-report: $(report) $(protos)
$(O)/rprof-layout: libs := libelf libdw yajl
$(O)/rprof-layout: $(layout)

$(O)/rprofctl $(O)/rprof-report $(O)/rprof-layout:
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(libs)) \
		-lm -pthread

# For tests and benchmarks that drive a part of rprofctl.
$(O)/.obj/engine.a: $(engine)
	$(RM) $@
	$(AR) qcs $@ $^

vpath %.c ../module

$(O)/.obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# The compiler does not list what the assembler includes.
$(O)/.obj/report/html/assets.o: $(wildcard $(addprefix report/html/*.,html css js))

# The generated headers must be there before the first build has found out who includes them.
$(report): | $(protos:.o=.h)

$(O)/.obj/proto/%.pb-c.c $(O)/.obj/proto/%.pb-c.h: report/proto/%.proto
	@mkdir -p $(@D)
	$(PROTOC) --proto_path=report --c_out=$(O)/.obj $<

.SECONDARY: $(protos:.o=.c)
$(protos): %.o: %.c
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	$(RM) -r $(O)/.obj $(O)/rprofctl $(O)/rprof-report $(O)/rprof-layout

-include $(sort $(ctl:.o=.d) $(report:.o=.d) $(layout:.o=.d))
