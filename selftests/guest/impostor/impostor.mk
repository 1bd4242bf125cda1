# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The part of selftests/Makefile that builds the programs that pass for a Ruby in the guest.

impostors := $(B)/guest/corrupt_test $(B)/guest/requests_test $(B)/guest/impostor/tour
impostor_objects := $(sort $(impostors:=.o) $(patsubst %.c,$(B)/%.o,$(wildcard guest/impostor/*.c)))

.PHONY: impostors check-corrupt
impostors: $(impostors) ;

check-corrupt: setup
	@$(MAKE) -s $(jobs) build impostors
	@for series in $(RPROF_KERNELS); do \
		RPROF_MATRIX=all tools/qemu/guest -k $$series -m -t 3600 $(B)/guest/corrupt_test && \
		tools/qemu/guest -k $$series -i -m -t 3600 $(B)/guest/corrupt_test count || exit; \
	done

$(impostor_objects): $(B)/%.o: %.c | $(kselftest)
	@mkdir -p $(@D)
	$(CC) $(cflags) -c -o $@ $<

# The tools' own objects: the sanitizers would take the addresses that an impostor needs.
$(impostors): %: %.o $(filter-out $(impostors:=.o),$(impostor_objects)) tools
	$(CC) -o $@ $(filter %.o,$^) $(engine) $(libs)

-include $(impostor_objects:.o=.d)
