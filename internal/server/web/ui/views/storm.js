// A storm as a whole: every destination's pages, and the incidents that paged on their own.
import { h } from '../dom.js';
import { count, number } from '../format.js';
import { badge, incidentLink, section, table } from '../parts.js';
import { status } from './members.js';

const DESTINATIONS_IN_A_ROW = 4;

const commas = (items) => items.map((item, i) => [i > 0 && ', ', item]);
const more = (n) => n > 0 && ` and ${number(n)} more`;

// stormFiring gives no sum for several destinations, since they may share incidents.
export function stormFiring({ destinations }) {
  const firing = destinations.filter((d) => d.firing > 0);
  return firing.length > 1 ? `at ${count(firing.length, 'destination')}` : number(firing[0]?.firing ?? 0);
}

export function stormConditions({ destinations }) {
  const live = destinations.filter((d) => d.state !== 'closed');
  const answered = live.filter((d) => d.answered).length;
  return [
    badge('storm'),
    answered > 0 && (answered === live.length ? badge('acknowledged') : h('span', { class: 'badge warn' }, `answered at ${answered} of ${live.length}`)),
  ];
}

// stormDestinations always names those in trouble.
export function stormDestinations({ state, whole_storm: { destinations } }) {
  const shown = destinations.filter((d, i) => d.trouble || i < DESTINATIONS_IN_A_ROW);
  return h('span', { class: 'line' },
    shown.map((d) => {
      const word = d.trouble ?? d.state;
      return h('span', { class: 'lane', 'data-word': word }, d.destination, word !== state && ` (${word.replaceAll('_', ' ')})`);
    }),
    shown.length < destinations.length && h('span', {}, more(destinations.length - shown.length)));
}

export const cause = ({ causes }) => h('span', { id: 'cause' }, commas(causes.map(({ fingerprint, rule, destinations }) =>
  [incidentLink(fingerprint, rule), destinations && ` (routed to ${destinations.join(', ')})`])));

export const survivors = ({ whole_storm: whole }) => whole?.survivors && h('p', { class: 'banner warn', id: 'survivors' },
  'Left this page, to be announced separately: ',
  commas(whole.survivors.map((m) => [incidentLink(m.incident.fingerprint, [m.incident.rule, m.incident.scope].filter(Boolean).join(' in ')), ` (${status(m)})`])),
  more(whole.more_survivors), '.');

const page = (shown) => ({ fingerprint, incidents, rule, state, delivery, answered }) => {
  const name = rule ?? `Storm page of ${count(incidents, 'incident')}`;
  return h('div', { class: 'line' },
    fingerprint === shown ? [h('b', {}, name), h('small', {}, 'this page')] : incidentLink(fingerprint, name),
    delivery !== 'gathering' && badge(state), delivery && delivery !== 'delivered' && badge(delivery), answered && badge('acknowledged'));
};

const tally = (id, { groups, more: rest }) => h('ul', { class: 'card tally', id },
  groups.map(({ name, incidents, firing }) => h('li', {}, h('bdi', {}, name || 'none'), h('small', {}, `${number(firing)} of ${number(incidents)} firing`))),
  rest > 0 && h('li', {}, h('small', {}, more(rest))));

export const overview = ({ fingerprint, whole_storm: whole }) => h('div', { class: 'storm' },
  section('Destinations', table([
    ['Destination', (d) => h('b', {}, d.destination), 'tight'],
    ['Pages', (d) => [d.pages.map(page(fingerprint)), d.more_pages && h('small', {}, more(d.more_pages))], 'main'],
    ['Firing in them', (d) => number(d.firing), 'number'],
  ], whole.destinations, (d) => d.destination)),
  section('By rule', tally('by-rule', whole.by_rule)),
  section('By scope', tally('by-scope', whole.by_scope)));
