// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The text around the graph: what was recorded, what is missing from it, and what is selected.

import { button, byId, element, fill, pressed, swatch } from './dom.js';
import { meaningOf } from './palette.js';
import { spellCount, spellMoment, spellShare, spellWeight } from './spell.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./state.js').State} State
 * @typedef {import('./state.js').Update} Update
 */

/**
 * The colours that only the timeline has.
 * @param {Profile['events']} events
 */
function laneLegend(events) {
  const has = (/** @type {string[]} */ ...types) =>
    events.some(event => event.weight && types.includes(event.type));
  const keys = [
    ...has('cpu', 'wall') ? [swatch('lane-running'), 'Running'] : [],
    ...has('gc') ? [swatch('lane-gc'), 'GC pause'] : [],
  ];

  return keys.length ? [element('span', 'faint', 'Timeline:'), ...keys] : [];
}

/** @param {Profile} profile */
export function showTitle({ name, processes, duration, started, events }) {
  const distinct = (/** @type {string[]} */ texts) => [...new Set(texts.filter(Boolean))];
  const rubies = distinct(processes.map(process => process.ruby));
  const [command] = distinct(processes.map(process => process.command));
  const facts = [
    command && name,
    processes.length === 1 && `pid ${processes[0].pid}`,
    processes.length > 1 && spellCount(processes.length, 'process', 'processes'),
    rubies.length && `Ruby ${rubies.join(', ')}`,
    events.some(event => event.weight) && spellWeight(duration, 'ns'),
    started && new Date(started).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' }),
  ];

  document.title = `${command || name} · rprof`;
  byId('title').textContent = command || name;
  byId('facts').textContent = facts.filter(Boolean).join(' · ');
  byId('lane-legend').append(...laneLegend(events));
  byId('about').title = processes.map(process => `${process.pid}: ${process.command}`).join('\n');
}

/**
 * @param {Profile} profile
 * @param {State} state
 * @param {Update} update
 */
export function showEvents({ events }, state, update) {
  fill(byId('events'), events.map(event => pressed(
    button(event.loss ? 'tab lossy' : 'tab', () => update({ event }), event.name, ' ',
      element('span', 'faint', spellWeight(event.weight, event.unit))),
    event === state.event)));
}

/**
 * @param {Profile} profile
 * @param {State['event']} event
 * @param {number} unreadable the weight of the event's stacks that have an unknown frame
 * @param {Update} update
 */
export function showNotices(profile, event, unreadable, update) {
  const notices = profile.notices.map(text => element('li', '', text));

  if (profile.untimed)
    notices.push(element('li', '', 'To see how long requests take, record with -e wall.'));
  if (profile.incomplete)
    notices.unshift(element('li', '',
      'The capture is damaged or unfinished. This page has what could be read of it.'));
  if (unreadable)
    notices.unshift(element('li', '',
      `${spellShare(unreadable, event.weight)} of ${event.name} is in stacks with a frame that ` +
      'could not be read. ',
      button('link', () => update({ origin: 'unknown', query: '' }), 'Show them')));
  if (event.loss)
    notices.unshift(element('li', '', element('b', '', `${event.name} ${event.loss}.`),
      ' Shares are of what was kept; red marks on the ruler show when.'));
  fill(byId('notices'), notices);
}

/**
 * One chip for each choice that leaves samples out, with which to take it back.
 * @param {Profile} profile
 * @param {State} state
 * @param {Update} update
 */
export function showChoices(profile, state, update) {
  const { range, window, threads, filters, kept, focus, event } = state;
  const chip = (/** @type {string} */ text, /** @type {Partial<State>} */ undo) =>
    button('chip', () => update(undo), element('span', '', text));
  const chips = [];

  for (let each = kept; each; each = each.outer)
    chips.unshift(chip(each.label, { kept: each.outer }));
  if (range) {
    const [from, to] = [range.from, range.to].map(time =>
      spellMoment(time, (range.to - range.from) / 100, profile.duration));
    chips.push(chip(`${from} – ${to}`, { range: null }));
  }
  if (range && range !== window)
    chips.push(button('link', () => update({ window: range }), 'Zoom timeline'));
  else if (window)
    chips.push(button('link', () => update({ window: null }), 'Whole timeline'));
  if (threads.size)
    chips.push(chip(threads.size > 1 ? spellCount(threads.size, 'thread') :
      profile.threads[[...threads][0]].name, { threads: new Set() }));
  for (const [field, value] of filters)
    chips.push(chip(`${event.fields[field].name}: ${event.fields[field].values[value]}`,
      { filters: new Map([...filters].filter(([other]) => other !== field)) }));
  if (focus !== null)
    chips.push(chip(`${state.inverted ? 'Callers' : 'Callees'} of ${profile.methods[focus].label}`,
      { focus: null }));
  fill(byId('choices'), chips);
}

/**
 * @param {State['event']} event
 * @param {Selection} selection
 * @param {number | null} matched the weight that the search finds
 */
export function showTotals(event, { weight, samples }, matched) {
  const count = spellCount(samples, 'sample');
  const parts = [
    !weight || (event.unit === 'count' && weight === samples) ? count :
      `${spellWeight(weight, event.unit)} in ${count}`,
    weight !== event.weight && `${spellShare(weight, event.weight)} of ${event.name}`,
  ];

  byId('totals').textContent = parts.filter(Boolean).join(', ');
  byId('matched').textContent = matched === null ? '' : `${spellShare(matched, weight)} matched`;
}

/**
 * @param {[string, number][]} origins each with the weight that ends in it
 * @param {number} whole
 * @param {State} state
 * @param {Update} update
 */
export function showLegend(origins, whole, state, update) {
  fill(byId('legend'), origins.map(([origin, weight]) => pressed(
    button('key', () => update({ origin: origin === state.origin ? null : origin }),
      swatch(origin), meaningOf(origin), ' ',
      element('span', 'faint', weight ? spellShare(weight, whole) : '')),
    origin === state.origin)));
}
