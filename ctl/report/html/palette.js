// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a colour means. The colours themselves are in theme.css, under the same keys.

/** Where a frame's code is from or, for the last frame of a `wall` sample, what it waited for. */
export const ORIGINS = new Map([
  ['app', 'Application'],
  ['gem', 'Gems'],
  ['stdlib', 'Standard library'],
  ['c', 'C'],
  ['kernel', 'Kernel'],
  ['gc', 'GC'],
  ['gvl', 'GVL wait'],
  ['lock', 'Lock wait'],
  ['io', 'I/O wait'],
  ['sleep', 'Sleep'],
  ['blocked', 'Blocked'],
  ['preempted', 'Preempted'],
  ['tag', 'Class'],
  ['group', 'Group'],
  ['none', 'No Ruby frames'],
  ['unknown', 'Unreadable'],
]);

/** What a thread can be doing, from the bottom of its lane up. */
export const STATES = ['running', 'gc', 'gvl', 'preempted', 'lock', 'io', 'blocked', 'sleep'];

/** @param {string} key of ORIGINS or STATES */
export function meaningOf(key) {
  return ORIGINS.get(key) || 'Running';
}

/**
 * Whether a frame only says something of its caller, which then is the innermost method.
 * @param {import('./profile.js').Method} method
 */
export function isTag({ origin }) {
  return origin === 'tag' || origin === 'group' || (origin !== 'gc' && STATES.includes(origin));
}

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} key a custom property of theme.css */
export function colour(key) {
  if (!colours.has(key))
    colours.set(key, getComputedStyle(document.body).getPropertyValue(`--${key}`).trim());
  return colours.get(key) || '';
}

/** How many shades theme.css has of `app` and of `gem`. */
const SHADES = 3;

/**
 * One file of the application has one shade, and so has one gem.
 * @param {import('./profile.js').Method} method
 */
export function shadeOf({ origin, path, gem }) {
  if (origin !== 'app' && origin !== 'gem')
    return origin;

  const name = gem || path;
  let hash = 0;
  for (let i = 0; i < name.length; i++)
    hash = (hash * 37 + name.charCodeAt(i)) % 65521;
  return hash % SHADES ? `${origin}-${hash % SHADES}` : origin;
}

export const SYSTEM_IS_DARK = matchMedia('(prefers-color-scheme: dark)');

/** @param {string} theme empty for the system's */
export function isDark(theme) {
  return theme ? theme === 'dark' : SYSTEM_IS_DARK.matches;
}

/** @param {string} theme */
export function showTheme(theme) {
  const { classList } = document.documentElement;

  if (classList.contains('dark') !== isDark(theme)) {
    classList.toggle('dark');
    colours.clear();
  }
}
