# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds and runs the tests; see Documentation/hacking.rst. All it builds goes in ../build.

RPROF_BUILD ?= $(abspath ../build)
RPROF_KERNELS ?= 6.1 6.12 5.10 newest
export RPROF_BUILD RPROF_KERNELS

SHELL := /bin/bash
MAKEFLAGS += --no-print-directory
B := $(abspath $(RPROF_BUILD))
cache := $(shell . tools/env && echo "$$RPROF_TEST_CACHE")

# ARCH=PROCESSOR is for the targets that take a kernel, and builds the rest for that processor.
host := $(shell . tools/env && host_arch)
processor := $(or $(patsubst aarch64,arm64,$(patsubst x86%,amd64,$(ARCH))),$(host))
$(if $(wildcard tools/arch/$(processor)),,$(error no processor $(ARCH); use ARCH=arm64 or ARCH=amd64))
ifneq ($(processor),$(host))
triplet := $(shell . tools/arch/$(processor) && echo "$$TRIPLET")
ending := -$(processor)
sysroot := $(cache)/roots/$(processor)
B := $(B)/$(processor)
export CC := $(triplet)-gcc --sysroot=$(sysroot)
export PKG_CONFIG_SYSROOT_DIR := $(sysroot)
export PKG_CONFIG_LIBDIR := $(sysroot)/usr/lib/$(triplet)/pkgconfig:$(sysroot)/usr/share/pkgconfig
# For a script that builds for this machine too.
uncrossed := env -u CC -u PKG_CONFIG_SYSROOT_DIR -u PKG_CONFIG_LIBDIR -u MAKEFLAGS
endif
unexport ARCH

jobs := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
engine := $(B)/ctl/.obj/engine.a
KERNEL ?= $(firstword $(RPROF_KERNELS))

.PHONY: check check-matrix check-ruby bench lint demo setup build cross tools other-version \
	programs stepper evaluator labeller clean
.DELETE_ON_ERROR:

check: setup
	@tools/packages lint
	@tools/fixtures/prepare
	@tools/fetch-readers
	@./run

ifeq ($(ending),)
check-matrix: setup
	@$(MAKE) $(jobs) build
	@tools/matrix
	@$(if $(filter arm64,$(host)),,tools/matrix -a arm64)
else
check-matrix:
	@$(uncrossed) tools/matrix -a $(processor)
endif

check-ruby: setup
	@$(MAKE) $(jobs) tools module-6.12
	@tools/fixtures/prepare suite
	@tools/qemu/guest -k 6.12 -t 7200 -i guest/ruby_suite.rb
	@tools/qemu/guest -k 6.12 -t 7200 guest/ruby_suite.rb test_thread.rb test_gc.rb

.PHONY: check-faults check-storm check-soak
check-faults: setup
	@guest/load/run throttle flood faults tracers

check-storm check-soak: check-%: setup
	@guest/load/run $*

.PHONY: check-parallel
check-parallel: setup
	@tools/setup kernel newest-rt
	@./run -r -j 1 guest/load/parallel_test.rb

ifeq ($(ending),)
bench: setup
	@$(MAKE) $(jobs) build
	@bench/run
else
bench:
	@$(uncrossed) bench/run -k '$(KERNEL)$(ending)'
endif

lint:
	@tools/packages build lint kmod ruby xz-utils
	@tools/setup kernel 6.1
	@./run lint script_lint layers rules

# The value as typed: make must not expand the $ of a Ruby one-liner.
unexport ARGS
demo: export RPROF_DEMO = $(value ARGS)
demo:
	@tools/packages build guest $(processor)
	@tools/setup kernel '$(KERNEL)$(ending)'
	@echo 'Building the module and the tools in $(B)' >&2
	@$(MAKE) -s $(jobs) tools module-$(KERNEL)$(ending)
	@tools/demo $(KERNEL)$(ending) "$$RPROF_DEMO"

setup:
	@tools/packages build guest tests $(host)
	@tools/setup kernel $(RPROF_KERNELS)
	@tools/setup ruby 3.4

build: tools $(addprefix module-,$(RPROF_KERNELS))

# What it takes to build for another processor.
cross:
	@tools/packages $(processor)
	@tools/setup root $(processor)

ifneq ($(ending),)
$(addprefix $(B)/,layers.so blocks.so plugin_1.so plugin_2.so tagger.so probed_arm64.so): | cross
endif

tools: $(if $(ending),cross)
	@$(MAKE) -s -C ../ctl O='$(B)/ctl' WERROR=1 all '$(engine)'

# For the test that the module and the tool check each other's version.
other-version:
	@$(MAKE) -s -C ../ctl O='$(B)/$@' CFLAGS=-O0 CPPFLAGS=-DRPROF_PROTOCOL=0 '$(B)/$@/rprofctl'

# The module, once for each kernel.

module_sources := ../Kbuild $(wildcard ../module/features.*) $(shell find ../module ../include -name '*.[ch]')

modules := $(abspath $(RPROF_BUILD))

module-%: $(modules)/%/rprof.ko ;

.PRECIOUS: $(modules)/%/rprof.ko
$(modules)/%/rprof.ko: $(module_sources) tools/build-module $(cache)/kernels/%/vmlinuz \
		| $(if $(ending),cross)
	@tools/build-module $* $(@D)

# What bench/requests.rb measures a JIT's lines against.
unlined-%: kernel-%
	@tools/build-module $* '$(modules)/$*/unlined' 'CFLAGS_module/ruby/walk.o=-include $(CURDIR)/bench/unlined.h'

kernel-%: $(cache)/kernels/%/vmlinuz ;

.PRECIOUS: $(cache)/kernels/%/vmlinuz
$(cache)/kernels/%/vmlinuz:
	@tools/setup kernel $*

# The overhead selftest, installed for each kernel.
kselftest-%: tools module-%
	@. tools/env && $(MAKE) -s -C bench/overhead KDIR="$$(headers $*)" WERROR=1 \
		MODULE='$(modules)/$*/rprof.ko' TOOLS='$(B)/ctl' OUTPUT='$(modules)/$*/overhead' \
		INSTALL_PATH='$(modules)/$*/kselftest'

# What bench/lines.rb and `guest -l` drive. Valgrind cannot run the sanitizers.

.PHONY: lines tracer
lines: $(B)/bench/lines ;
tracer: $(B)/tracer.so ;

$(B)/bench/lines: bench/lines.c tools
	@mkdir -p $(@D)
	$(CC) $(cflags) -O2 -o $@ $< $(engine) $(libs)

$(B)/tracer.so: tools/qemu/tracer.c
	@mkdir -p $(@D)
	$(CC) $(cflags) -O2 -fPIC -shared -o $@ $<

# What makes rprof-inspect crash, hang or lie.
.PHONY: saboteur
saboteur: $(B)/saboteur.so tools ;

$(B)/saboteur.so: lib/saboteur.c
	@mkdir -p $(@D)
	$(CC) $(cflags) -fPIC -shared -o $@ $<

# The C extensions of workloads/layers.rb and blocks.rb. The second loads under any C library.
.PHONY: layers blocks
layers blocks: %: $(B)/%.so ;

$(B)/blocks.so: workloads/blocks.c workloads/layers.h
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -g -Wall -Werror -fno-builtin -nostdlib -fPIC -shared -o $@ $<

# For guest/arm64_test.rb.
.PHONY: tagger probed_arm64
tagger probed_arm64: %: $(B)/%.so ;

$(B)/tagger.so: workloads/tagger.c
$(B)/probed_arm64.so: workloads/probed_arm64.S
$(B)/tagger.so $(B)/probed_arm64.so:
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -fno-builtin -fPIC -shared -o $@ $<

# The two libraries of workloads/plugins.rb.
.PHONY: plugins
plugins: $(B)/plugin_1.so $(B)/plugin_2.so ;

$(B)/plugin_%.so: workloads/plugin.c
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -DSPIN=spin_$* -DNUMBER=$* -fPIC -shared -o $@ $<

$(B)/layers.so: workloads/layers.c workloads/layers.h
	@mkdir -p $(@D)
	$(CC) -O2 -g -Wall -Werror -fomit-frame-pointer -fPIC -shared -o $@ $<

# Tests in C. Those of unit/ run the product's own code under the sanitizers.

# Of the processors' folders, only the compiler's own.
own_arch := $(shell . tools/arch/$(processor) && echo "$$KERNEL_ARCH")
kselftest := $(cache)/linux/tools/testing/selftests
cflags := -std=gnu11 -D_GNU_SOURCE -I../ctl -I../include -I../module -I$(B)/ctl/.obj \
	-Iguest/arch/$(own_arch) -isystem $(kselftest) -O1 -g -MMD -MP -Wall -Wextra \
	-Wno-unused-parameter -Werror
# A guest of another processor lacks their libraries, and the time.
sanitize := $(if $(ending),,-fsanitize=address,undefined -fno-sanitize-recover=all) \
	-fno-omit-frame-pointer
libs = -Wl,--as-needed $(shell pkg-config --libs libmnl libelf libdw liblzma capstone yajl zlib \
	libprotobuf-c libcurl libseccomp ncursesw) -liberty -lm

sources := $(shell find ../module/{native,ruby,expr} ../ctl -name '*.c' \
	\( ! -path '*/arch/*/*' -o -path '*/arch/$(own_arch)/*' \))
product := $(addprefix ../module/,base/ring.c hit/throttle.c alloc/pick.c alloc/tap.c) \
	$(shell grep -L '^int main\b' $(sources) </dev/null)
product_objects := $(patsubst ../%.c,$(B)/asan/%.o,$(product))
programs := $(patsubst %.c,$(B)/%,$(wildcard unit/*_test.c guest/*_test.c))

programs: $(programs)

$(kselftest):
	@tools/setup source

# The tools' build generates the protobuf code.
$(B)/asan/%.o: ../%.c | tools
	@mkdir -p $(@D)
	$(CC) $(cflags) $(sanitize) -c -o $@ $<

$(B)/asan/ctl/inspect/framework/builtin.o: $(wildcard ../ctl/inspect/framework/builtin/*)

$(B)/asan/product.a: $(product_objects)
	@$(RM) $@
	$(AR) qcs $@ $^ $(B)/ctl/.obj/proto/*.o

$(B)/unit/%: unit/%.c $(B)/asan/product.a | $(kselftest)
	@mkdir -p $(@D)
	$(CC) $(cflags) $(sanitize) -o $@ $< $(B)/asan/product.a $(libs)

# What unit/stepping_test.rb drives.
stepper: $(B)/unit/stepper tools ;

# What unit/expressions_test.rb drives.
evaluator: $(B)/unit/evaluator ;

# What unit/frameworks_test.rb drives.
labeller: $(B)/unit/labeller ;

$(B)/guest/%: guest/%.c | $(kselftest)
	@mkdir -p $(@D)
	$(CC) $(cflags) -o $@ $< $(libs)

include guest/debug/debug.mk
include fuzz/fuzz.mk
include guest/impostor/impostor.mk
include unit/race/race.mk

clean:
	$(RM) -r '$(B)'

-include $(product_objects:.o=.d) $(programs:=.d)
