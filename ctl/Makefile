# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds rprofctl, rprof-report and rprof-layout. O=DIR builds them elsewhere.

O ?= .
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

flags := -std=gnu11 -D_GNU_SOURCE -I. -I../include -I../module -MMD -MP \
	-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
	-Wno-unused-parameter -fstack-protector-strong $(if $(WERROR),-Werror)

objects = $(patsubst %.c,$(O)/.obj/%.o,$(1))

ctl := $(call objects,main.c $(wildcard cmd/*.c session/*.c session/*/*.c ruby/*.c filter/*.c \
	heap/*.c util/*.c) capture/writer.c $(subst ../module/,,$(wildcard ../module/core/*.c)))
report := $(call objects,$(wildcard report/*.c report/*/*.c util/*.c) \
	$(filter-out capture/writer.c,$(wildcard capture/*.c)))
layout := $(call objects,ruby/layouts/generate.c ruby/dwarf.c ruby/fields.c $(wildcard util/*.c))

.PHONY: all clean
all: $(O)/rprofctl $(O)/rprof-report $(O)/rprof-layout

$(O)/rprofctl: libs := libmnl libelf libdw capstone yajl
$(O)/rprofctl: $(ctl)
$(O)/rprof-report: libs := yajl zlib libprotobuf-c libcurl ncursesw
$(O)/rprof-report: $(report)
$(O)/rprof-layout: libs := libelf libdw yajl
$(O)/rprof-layout: $(layout)

$(O)/rprofctl $(O)/rprof-report $(O)/rprof-layout:
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(libs)) -lm

vpath core/%.c ../module

$(O)/.obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	$(RM) -r $(O)/.obj $(O)/rprofctl $(O)/rprof-report $(O)/rprof-layout

-include $(sort $(ctl:.o=.d) $(report:.o=.d) $(layout:.o=.d))
