// What was decided and delivered, and whom each delivery woke.
import { h } from '../dom.js';
import { localTimes, moment, number } from '../format.js';
import { badge } from '../parts.js';

const EFFECTS = { paged: 'paged', posted: 'posted', silent: 'woke_nobody', silent_if_open: 'no_new_page', raised: 'no_new_page' };

const entry = ({ at, event, effect, reason, count, last, omitted_before: omitted }) => [
  h('li', { 'data-word': event, 'data-effect': effect }, moment(at), badge(EFFECTS[effect] ?? event),
    h('span', {}, localTimes(reason), count > 1 && h('small', {}, ` ${number(count)} times, the last at `, moment(last)))),
  omitted && h('li', { class: 'gap' }, h('small', {}, `${number(omitted)} earlier ${omitted === 1 ? 'entry is' : 'entries are'} no longer kept.`)),
];

export const timeline = (incident) =>
  h('ol', { class: 'timeline', reversed: true, tabindex: 0, 'aria-label': 'Timeline, the latest first' }, incident.timeline.toReversed().map(entry));
