/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef FAULTS_H
#define FAULTS_H

/* A probe cannot be in a module before it loads, so its symbols are renamed to this instead. */
int faults_no_memory(void);

#endif
