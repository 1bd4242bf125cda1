// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The instructions that the trials probe; see rprof_uprobe_emulates() in the module. */
#include "control/link/trial.h"

asm(".pushsection .text; .globl trial_emulated; trial_emulated: nop; ret; .popsection");
asm(".pushsection .text; .globl trial_stepped; trial_stepped: mov %eax, %eax; ret; .popsection");
