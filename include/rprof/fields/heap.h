/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a heap dump reads. */
