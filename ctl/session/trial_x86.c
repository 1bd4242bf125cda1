// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The instructions that the trials probe; see rprof_uprobe_emulates() in the module. */
#include "session/trial.h"

asm(".pushsection .text\n"
    ".globl trial_emulated, trial_stepped\n"
    "trial_emulated: nop; ret\n"
    "trial_stepped: mov %eax, %eax; ret\n"
    ".popsection");
