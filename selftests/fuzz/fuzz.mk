# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The part of selftests/Makefile that builds the fuzzers, in two ways: with libFuzzer, and with the
# seeded driver of fuzz/replay.c, which needs no clang.

CLANG ?= clang
FUZZ_SECONDS ?= 600

.PHONY: fuzz replay

fuzz: setup
	@tools/packages clang libclang-rt-dev llvm
	@tools/fixtures/prepare
ifneq ($(filter requests,$(or $(FUZZERS),requests)),)
	@tools/setup kernel debug
	@$(MAKE) -s $(jobs) module-debug impostors
endif
	@$(MAKE) -s $(jobs) tools $(B)/fuzz/guided
	@fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

fuzzers := $(filter-out fuzz/replay.c,$(wildcard fuzz/*.c))
guided_product := $(patsubst ../%.c,$(B)/guided/%.o,$(product))
guided_objects := $(patsubst %.c,$(B)/guided/selftests/%.o,$(fuzzers))
replay_objects := $(patsubst %.c,$(B)/asan/selftests/%.o,$(fuzzers) fuzz/replay.c)
# See fuzz/damage.c and fuzz/heap.c.
wrapped := -Wl,--wrap=pread,--wrap=memory_open_whole,--wrap=memory_close

# The fuzzers' own code gives no coverage. Only clang objects to NULL + 0, which GNU C defines.
$(B)/guided/%.o: ../%.c | tools
	@mkdir -p $(@D)
	$(CLANG) $(cflags) -w $(sanitize) -fno-sanitize=pointer-overflow \
		$(if $(filter selftests/%,$*),,-fsanitize=fuzzer-no-link) -c -o $@ $<

$(B)/guided/product.a: $(guided_product)
	@$(RM) $@
	$(AR) qcs $@ $^ $(B)/ctl/.obj/proto/*.o

$(B)/fuzz/guided: $(guided_objects) $(B)/guided/product.a
	@mkdir -p $(@D)
	$(CLANG) $(sanitize) -fsanitize=fuzzer $(wrapped) -o $@ $^ $(libs)

$(replay_objects): cflags += -Wno-missing-field-initializers

replay: $(B)/fuzz/replay tools ;

$(B)/fuzz/replay: $(replay_objects) $(B)/asan/product.a
	@mkdir -p $(@D)
	$(CC) $(sanitize) $(wrapped) -o $@ $^ $(libs)

-include $(guided_product:.o=.d) $(guided_objects:.o=.d) $(replay_objects:.o=.d)
