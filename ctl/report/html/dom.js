// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Builds elements. A string always becomes a text node, so no name is ever read as markup.

/** @typedef {Node | string} Content */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {Content[]} contents
 */
export function element(tag, classes, ...contents) {
  const made = document.createElement(tag);

  made.className = classes;
  made.append(...contents);
  return made;
}

/**
 * @param {string} classes
 * @param {() => void} action
 * @param {Content[]} contents
 */
export function button(classes, action, ...contents) {
  const made = element('button', classes, ...contents);

  made.addEventListener('click', action);
  return made;
}

/**
 * @param {HTMLElement} control
 * @param {boolean} on
 */
export function pressed(control, on) {
  control.setAttribute('aria-pressed', String(on));
  return control;
}

/** @param {string} key a colour of theme.css */
export function swatch(key) {
  const made = element('span', 'swatch');

  made.style.background = `var(--${key})`;
  return made;
}

/**
 * Replaces an element's children. The keyboard's focus stays at its place among the buttons.
 * @param {HTMLElement} parent
 * @param {Content[]} contents
 */
export function fill(parent, contents) {
  const buttons = () => [...parent.querySelectorAll('button')];
  const focused = buttons().findIndex(each => each === document.activeElement);

  parent.replaceChildren(...contents);
  const heir = buttons()[focused];
  if (heir)
    heir.focus();
}

/** Pixels between the pointer and the tooltip. */
const TIP_GAP = 14;

/**
 * @param {number} x
 * @param {number} y
 * @param {Content[]} contents
 */
export function showTip(x, y, contents) {
  const tip = byId('tip');

  tip.replaceChildren(...contents);
  tip.hidden = false;
  const { width, height } = tip.getBoundingClientRect();
  const left = Math.max(0, Math.min(x + TIP_GAP, innerWidth - width - TIP_GAP));
  const top = y + TIP_GAP + height < innerHeight ? y + TIP_GAP : y - TIP_GAP - height;
  tip.style.transform = `translate(${Math.round(left)}px, ${Math.round(Math.max(0, top))}px)`;
}

export function hideTip() {
  byId('tip').hidden = true;
}

/**
 * Runs the action that a table has for a key, and keeps the key from going further.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
export function onKey(event, actions) {
  const action = actions[event.key];

  if (!action || event.ctrlKey || event.metaKey || event.altKey)
    return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/**
 * Wraps a function so that it runs again only when an argument has changed.
 * @template {any[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{args: Arguments, result: Result} | null} */
  let last = null;

  return (...args) => {
    if (!last || last.args.some((arg, i) => arg !== args[i]))
      last = { args, result: compute(...args) };
    return last.result;
  };
}

/**
 * The same, with a result of its own for each first argument, for as long as that lives.
 * @template {[object, ...any[]]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function rememberedEach(compute) {
  /** @type {WeakMap<object, (...args: Arguments) => Result>} */
  const each = new WeakMap();

  return (...args) => {
    const own = each.get(args[0]) || remembered(compute);
    each.set(args[0], own);
    return own(...args);
  };
}

/**
 * Wraps a function so that many calls run it once, before the next frame is shown.
 * @param {() => void} work
 */
export function oncePerFrame(work) {
  let due = false;

  return () => {
    if (due)
      return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      work();
    });
  };
}
