// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Reads the strings of numbers that packed.h writes.

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const DIGIT_VALUES = Uint8Array.from({ length: 128 },
  (_, code) => DIGITS.indexOf(String.fromCharCode(code)));
/** Each digit holds five bits, the lowest first. The sixth says that more follow. */
const RADIX = 32;

/**
 * Returns a function that gives the next number at each call.
 * @param {string} text
 */
export function unpacker(text) {
  let at = 0;

  return () => {
    let number = 0;
    for (let scale = 1; ; scale *= RADIX) {
      const digit = DIGIT_VALUES[text.charCodeAt(at++)];
      number += (digit & ~RADIX) * scale;
      if (!(digit & RADIX))
        return number;
    }
  };
}
