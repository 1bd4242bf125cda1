// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* On x86-64, the linker describes the PLT, and the kernel its vDSO. */
#include "inspect/arch/rows.h"

struct table_rows rows_for_bare_code(const struct elf_file *file)
{
	return (struct table_rows){};
}
