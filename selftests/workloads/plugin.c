// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Built twice, with one function at the same address under another name and with another frame. */

void SPIN(long turns)
{
	long frame[64 * NUMBER] = {};

	while (turns--)
		__asm__ volatile("" : : "r"(frame) : "memory");
}
