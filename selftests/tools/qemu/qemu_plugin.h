/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What tracer.c uses of version 1 of QEMU's plugin interface, whose header Debian 12 lacks. */
#ifndef RPROF_TESTS_QEMU_PLUGIN_H
#define RPROF_TESTS_QEMU_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_REGS 0
#define LOADS_AND_STORES 3

struct qemu_plugin_insn;
struct qemu_plugin_tb;

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_reset(uint64_t id, void (*done)(uint64_t id));
int qemu_plugin_n_max_vcpus(void);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*call)(uint64_t id, struct qemu_plugin_tb *block));
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *insn,
					    void (*call)(unsigned int cpu, void *data), int flags,
					    void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *insn,
				      void (*call)(unsigned int cpu, uint32_t info,
						   uint64_t address, void *data),
				      int flags, int accesses, void *data);

uint64_t qemu_plugin_tb_vaddr(const struct qemu_plugin_tb *block);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t nr);

uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *insn);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *insn);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *insn);

unsigned int qemu_plugin_mem_size_shift(uint32_t info);
bool qemu_plugin_mem_is_store(uint32_t info);

#endif
