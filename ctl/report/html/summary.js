// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The text around the graph: what was recorded, what is missing from it, and what is selected.

import { spellChange, spellRatio } from './change.js';
import { button, byId, element, fill, pressed, swatch } from './dom.js';
import { meaningOf } from './palette.js';
import { spellCount, spellMoment, spellShare, spellWeight } from './spell.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./state.js').State} State
 * @typedef {import('./state.js').Update} Update
 */

/** By the type of event, what its tab cannot show by itself. */
const HINTS = [
  ['free', 'A free has no stack. To see who made what was not freed, dump with --live.'],
  ['parked', 'Fibers wait side by side, so this can be more than a thread’s own time in wall.'],
];

/** The percent of the VM's objects from which alloc's count of them is no cause for concern. */
const ENOUGH_SEEN = 90;

/**
 * A capture's notices are about what it lacks, but for alloc's account of what it saw.
 * @param {string} notice
 */
function isGoodNews(notice) {
  const percent = /saw .*objects that the VM counted/.test(notice) && /([\d.]+)%/.exec(notice);

  return percent && Number(percent[1]) >= ENOUGH_SEEN;
}

/**
 * The colours that only the timeline has.
 * @param {Profile['events']} events
 */
function laneLegend(events) {
  const has = (/** @type {string[]} */ ...types) =>
    events.some(event => event.weight && types.includes(event.type));
  const keys = events.some(event => event.diff) ? [] : [
    ...has('cpu', 'wall') ? [swatch('lane-running'), 'Running'] : [],
    ...has('gc') ? [swatch('lane-gc'), 'GC pause'] : [],
    ...events.some(event => event.idle) ? [swatch('lane-idle'), 'Idle'] : [],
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
  byId('title').textContent = command || name.replace(' -> ', ' → ');
  byId('facts').textContent = events.some(event => event.diff) ?
    'A frame is as wide as the mean of before and after' : facts.filter(Boolean).join(' · ');
  byId('lane-legend').append(...laneLegend(events));
  byId('about').title = processes.map(process => `${process.pid}: ${process.command}`).join('\n');
}

/**
 * @param {Profile} profile
 * @param {State['event']} shown
 * @param {Update} update
 */
export function showEvents({ events }, shown, update) {
  fill(byId('events'), events.map(event => pressed(
    button(event.loss ? 'tab lossy' : 'tab', () => update({ event }), event.name, ' ',
      element('span', 'faint', event.diff ? spellRatio(event.sides.map(side => side.weight)) :
        spellWeight(event.weight, event.unit))),
    event === shown)));
}

/**
 * @param {Profile} profile
 * @param {State['event']} event
 * @param {number} unreadable the weight of the event's stacks that have an unknown frame
 * @param {boolean} misfit whether the address named what the profile does not have
 * @param {Update} update
 */
export function showNotices(profile, event, unreadable, misfit, update) {
  const warning = (/** @type {import('./dom.js').Content[]} */ ...contents) =>
    element('li', 'warning', ...contents);
  // What is about an event stays on its tab, if it has one.
  const notices = profile.notices
    .filter(({ type }) => type === event.type || !profile.events.some(each => each.type === type));
  const hints = [
    ...profile.untimed ? ['To see how long requests take, record with -e wall.'] : [],
    ...event.idle ? ['These threads were waiting for work. That time is in no other tab.'] : [],
    ...HINTS.filter(([type]) => type === event.type).map(([, text]) => text),
  ];

  fill(byId('notices'), [
    ...!event.loss ? [] : [warning(element('b', '', `${event.name} ${event.loss}.`),
      ` Shares are of what was kept${event.diff ? '' : '; red marks on the ruler show when'}.`)],
    ...!unreadable ? [] : [warning(
      `${spellShare(unreadable, event.weight)} of ${event.name} is in stacks with a frame that ` +
      'could not be read. ',
      button('link', () => update({ origin: 'unknown', query: '' }), 'Show them'))],
    ...!profile.incomplete ? [] :
      [warning('The capture is damaged or unfinished. This page has what could be read of it.')],
    ...!misfit ? [] : [warning('The link has choices that do not fit this profile. ' +
      'They were left out.')],
    ...notices.map(({ text }) => element('li', isGoodNews(text) ? 'faint' : 'warning', text)),
    ...hints.map(text => element('li', 'faint', text)),
  ]);
}

/**
 * One chip for each choice that leaves samples out, with which to take it back.
 * @param {Profile} profile
 * @param {State} state
 * @param {Update} update
 */
export function showChoices(profile, state, update) {
  const { range, window, threads, filters, kept, origin, focus, event } = state;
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
  if (origin)
    chips.push(chip(meaningOf(origin), { origin: null }));
  if (focus !== null)
    chips.push(chip(`${state.inverted ? 'Callers' : 'Callees'} of ${profile.methods[focus].label}`,
      { focus: null }));
  fill(byId('choices'), chips);
}

/**
 * @param {Profile} profile
 * @param {State['event']} event
 * @param {Selection} selection
 */
export function showTotals({ events }, event, { weight, samples }) {
  const count = spellCount(samples, 'sample');
  const next = events[events.indexOf(event) + 1];
  const parts = [
    !weight || (event.unit === 'count' && weight === samples) ? count :
      `${spellWeight(weight, event.unit)} in ${count}`,
    weight !== event.weight && `${spellShare(weight, event.weight)} of ${event.name}`,
    weight === event.weight && next && next.idle &&
      `without ${spellWeight(next.weight, 'ns')} idle`,
  ];

  byId('totals').textContent =
    event.diff ? event.diff.summary.replace(' -> ', ' → ') : parts.filter(Boolean).join(', ');
}

/**
 * @param {State['event']} event
 * @param {Selection[]} selections its own or, in a diff, that of each side
 * @param {number[] | null} matched the weight that the search finds in each
 */
export function showMatched(event, selections, matched) {
  const [first, second] =
    (matched || []).map((weight, side) => spellShare(weight, selections[side].weight));

  byId('matched').textContent = !matched ? '' : !event.diff ? `${first} matched` :
    `${first} matched before, ${second} after: ${spellChange(matched, event)}`;
}

export function showChangeLegend() {
  const keys = [['more-3', 'More'], ['less-3', 'Less'], ['same', '~ Within sampling noise']];

  byId('legend').title = '';
  fill(byId('legend'), keys.map(([key, text]) => element('span', 'key', swatch(key), text)));
}

/**
 * @param {[string, number][]} origins each with the weight that ends in it
 * @param {number} whole
 * @param {State['origin']} chosen
 * @param {Update} update
 */
export function showLegend(origins, whole, chosen, update) {
  fill(byId('legend'), origins.map(([origin, weight]) => pressed(
    button('key', () => update({ origin: origin === chosen ? null : origin }),
      swatch(origin), meaningOf(origin), ' ',
      element('span', 'faint', weight ? spellShare(weight, whole) : '')),
    origin === chosen)));
}
