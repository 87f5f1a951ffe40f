// An incident's lanes and timers, in words.
import { address, incidentPath } from '../api.js';
import { h } from '../dom.js';
import { ago, ahead, number, span } from '../format.js';
import { badge, empty, facts, incidentLink, severity } from '../parts.js';
import { answered } from './answers.js';

const isFuture = (at) => at && new Date(at) > Date.now();

export const stormLink = (lane, text) => incidentLink(lane.folded_into, text);

// conditions are the badges for what an incident's state does not say.
export const conditions = ({ storm, acknowledged, muted, lanes: all }) => [
  acknowledged && [badge(acknowledged.snoozed ? 'snoozed' : 'acknowledged'), acknowledged.by && h('small', {}, 'by ', h('bdi', {}, acknowledged.by))],
  acknowledged?.not_covered && h('span', { class: 'badge warn' }, `not at ${acknowledged.not_covered.join(', ')}`),
  muted && badge('muted'),
  storm && badge('storm'),
  all.some((lane) => lane.unconfirmed) && badge('unconfirmed'),
  all.some((lane) => lane.low_urgency) && badge('low urgency'),
  all.filter((lane) => lane.resolved_at_pager && lane.state === 'open').map((lane) => h('span', { class: 'badge warn' }, `resolved at ${lane.destination}`)),
  all.some((lane) => lane.flapping && lane.state !== 'closed') && badge('flapping'),
  all.some((lane) => lane.waits_for_heartbeat) && badge('no heartbeat'),
];

function timers(lane, storm) {
  const { destination, retry_at: retry, held_until: held, closes_at: closes } = lane;
  return [
    lane.failing_since && retry && [retry, [`Delivery to ${destination} is tried again `, ahead(retry), '.']],
    held && [held, storm
      ? ['Gathering incidents. The wait ends ', ahead(held), '.']
      : [`Held back: ${destination} is notified `, ahead(held), ' if it still fires.']],
    closes && lane.state === 'recovering' && [closes, [`It closes at ${destination} `, ahead(closes), ' unless it fires again.']],
  ].filter(Boolean);
}

// nextTimer returns null for an incident that is simply open.
export function nextTimer({ lanes: all, state, storm, firing, next_timer: next, whole_storm: whole }) {
  const [first] = all.flatMap((lane) => timers(lane, storm)).sort(([a], [b]) => new Date(a) - new Date(b));
  if (first) return first[1];
  const waiting = all.find((lane) => lane.waits_for_heartbeat);
  if (waiting) return `It stays open at ${waiting.destination} while the heartbeat of ${waiting.waits_for_heartbeat} is missing: its alerts may only seem to have cleared.`;
  const folded = all.find((lane) => lane.storm_page === 'delivered');
  if (folded) return ['It is part of ', stormLink(folded, 'a storm'), `, which speaks for it at ${folded.destination}.`];
  if (state === 'closed' && whole?.unclosed > 0) return `This page has closed, but ${number(whole.unclosed)} of the storm's incidents ${whole.unclosed === 1 ? 'has' : 'have'} not.`;
  if (storm && state === 'open') return 'Open until its incidents have closed, or those that remain are announced on their own.';
  if (state === 'closed') return firing > 0 ? 'It fires, but is open at no destination. The timeline says why.' : 'Closed. Nothing more is due.';
  const reminded = next && all.find((lane) => lane.state === 'open' && lane.cooldown_until === next);
  if (reminded) return ['The cooldown ends ', ahead(next), `. Then ${reminded.destination} is reminded of what has joined or restarted.`];
  return null;
}

const KINDS = {
  open: 'the opening', escalate: 'the escalation', remind: 'a reminder', refresh: 'an edit', close: 'the closing', notice: 'a notice', acknowledge: 'the acknowledgement',
};
const announces = (kind) => ['open', 'escalate', 'remind'].includes(kind);
const waiting = (l) => l.pending.map((kind) => KINDS[kind] ?? kind).join(', ');

// trouble is the word for a lane whose destination does not know all that was decided.
const trouble = (l) => (l.failing_since && 'failing') || (l.given_up_at && 'given_up') || (l.pending.length > 0 && 'queued');

function delivered(l) {
  const queued = l.pending.some(announces);
  if (!queued && new Date(l.delivered_at) >= new Date(l.notified_at)) return ago(l.delivered_at);
  return [queued ? 'Not yet' : 'No', l.delivered_at && ['. An earlier notification arrived ', ago(l.delivered_at)]];
}

const resolvedAtPager = ({ destination, resolved_at_pager: { by, at } }) => [`Resolved at ${destination} `, by && ['by ', h('bdi', {}, by), ' '], ago(at)];

// STORM_PAGES say why a storm page does not speak for an incident in it.
const STORM_PAGES = {
  gathering: ['warn', 'is still gathering, and has not been sent'],
  queued: ['warn', 'is queued, and has not been delivered'],
  failing: ['bad', 'has not been delivered: the attempts fail'],
  given_up: ['bad', 'was given up, and has not been delivered'],
  unconfirmed: ['bad', 'was accepted, but probably paged nobody'],
  low_urgency: ['warn', 'was given low urgency, which by default wakes nobody'],
  unsent: ['bad', 'is not known to have been sent'],
};

// pagedAgain says why someone who knew of it was told once more.
export const pagedAgain = ({ fingerprint, paged_again: repeats = [] }) => repeats.map(({ at, reason, storm }) =>
  h('p', { class: 'banner warn paged-again' }, reason, ' ', h('small', {}, ago(at)), ' ',
    storm ? incidentLink(storm, 'See the storm') : h('a', { href: `${address(incidentPath(fingerprint))}#members` }, 'See the alerts')));

// warnings say where people may not know of an incident that reads as open.
export function warnings({ lanes: all, losses }) {
  const banner = (tone, ...text) => h('p', { class: `banner ${tone}` }, text);
  const inStorm = (l, [tone, text]) => banner(tone, 'It is part of ', stormLink(l, 'a storm'), `, whose page at ${l.destination} ${text}.`);
  return all.map((l) => [
    STORM_PAGES[l.storm_page] && inStorm(l, STORM_PAGES[l.storm_page]),
    l.pending.some(announces) && banner(l.failing_since ? 'bad' : 'warn', `Not delivered to ${l.destination} yet: ${l.failing_since ? l.problem : 'it is queued'}.`),
    l.given_up_at && !l.pending.some(announces) && !losses.some((loss) => loss.destination === l.destination)
      && banner('bad', `Not delivered to ${l.destination}: `, l.state === 'closed' ? 'its last notification' : 'the latest announcement', ' was given up ', ago(l.given_up_at), '.'),
    l.unconfirmed && banner('bad', l.grouped
      ? `${l.destination} added the page to an incident that was already acknowledged, so nobody was paged.`
      : `${l.destination} accepted the page, but opened no incident for it. Probably nobody was paged: check its routing key, maintenance windows, event rules and auto-pause.`),
    l.low_urgency && banner('warn', `${l.destination} gave the page low urgency, which by default wakes nobody.`),
    l.resolved_at_pager && l.state === 'open' && banner('warn', resolvedAtPager(l), ', but it still fires.'),
  ]);
}

// keys are what each destination knows the incident by.
export const keys = ({ lanes: all }) =>
  all.map((l) => [`Key at ${l.destination}`, l.state !== 'closed' && !l.folded_into && l.key && h('code', {}, l.key)]);

const lane = (l) => h('div', { class: 'card' },
  h('div', { class: 'line' }, h('b', {}, l.destination), badge(l.state), severity(l.severity), trouble(l) && badge(trouble(l))),
  facts([
    ['Folded into', l.folded_into && stormLink(l, h('code', {}, l.folded_into))],
    ['Decided', !l.folded_into && l.notified_at && ago(l.notified_at)],
    ['Delivered', !l.folded_into && l.notified_at && delivered(l)],
    ['On it', l.acknowledged ? answered(l.acknowledged) : l.state !== 'closed' && 'Nobody'],
    ['Queued', waiting(l)],
    ['Failing since', l.failing_since && ago(l.failing_since)],
    ['Given up', l.given_up_at && ago(l.given_up_at)],
    ['Because', (l.failing_since || l.given_up_at) && l.problem],
    ['At the pager', (l.unconfirmed && 'Accepted, but no incident was opened') || (l.resolved_at_pager && resolvedAtPager(l))],
    ['Cooldown ends', isFuture(l.cooldown_until) && ahead(l.cooldown_until)],
    ['Hold ends', l.held_until && ahead(l.held_until)],
    ['Closes', l.state === 'recovering' && l.closes_at && ahead(l.closes_at)],
    ['Flapping', l.flapping && `Must stay clear for ${span(l.close_after_seconds * 1000)} to close`],
    ['Waits for', l.waits_for_heartbeat && ['The heartbeat of ', h('code', {}, l.waits_for_heartbeat)]],
    ['Fell back to', l.fallback],
  ]));

export const lanes = (incident) => (incident.lanes.length > 0 ? incident.lanes.map(lane) : empty('No destination has this incident.'));
