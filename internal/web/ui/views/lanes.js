// An incident's lanes and timers, in words.
import { h } from '../dom.js';
import { ago, ahead, span } from '../format.js';
import { badge, empty, facts, incidentLink, severity } from '../parts.js';

const isFuture = (at) => at && new Date(at) > Date.now();

export const stormLink = (lane, text) => incidentLink(lane.folded_into, text);

// conditions are the badges for what an incident's state does not say.
export const conditions = ({ storm, acknowledged, muted, lanes: all }) => [
  acknowledged && [badge(acknowledged.snoozed ? 'snoozed' : 'acknowledged'), acknowledged.by && h('small', {}, 'by ', h('bdi', {}, acknowledged.by))],
  muted && badge('muted'),
  storm && badge('storm'),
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

export function nextTimer({ lanes: all, state, storm, firing, next_timer: next }) {
  const [first] = all.flatMap((lane) => timers(lane, storm)).sort(([a], [b]) => new Date(a) - new Date(b));
  if (first) return first[1];
  const waiting = all.find((lane) => lane.waits_for_heartbeat);
  if (waiting) return `It stays open at ${waiting.destination} while the heartbeat of ${waiting.waits_for_heartbeat} is missing: its alerts may only seem to have cleared.`;
  const folded = all.find((lane) => lane.folded_into);
  if (folded) return ['It is part of ', stormLink(folded, 'a storm'), `, which speaks for it at ${folded.destination}.`];
  if (storm && state === 'open') return 'Open until its incidents have closed, or the last few are announced on their own.';
  if (state === 'closed') return firing > 0 ? 'It fires, but is open at no destination. The timeline says why.' : 'Closed. Nothing more is due.';
  const reminded = next && all.find((lane) => lane.state === 'open' && lane.cooldown_until === next);
  if (reminded) return ['The cooldown ends ', ahead(next), `. Then ${reminded.destination} is reminded of what has joined or restarted.`];
  return ['Open until its alerts clear, and nothing is held back.', next && [' Its timers are next checked ', ahead(next), '.']];
}

const lane = (l) => h('div', { class: 'card' },
  h('div', { class: 'line' }, h('b', {}, l.destination), badge(l.state), severity(l.severity), l.failing_since && badge('failing')),
  facts([
    ['Folded into', l.folded_into && stormLink(l, h('code', {}, l.folded_into))],
    ['Notified', !l.folded_into && l.notified_at && ago(l.notified_at)],
    ['Cooldown ends', isFuture(l.cooldown_until) && ahead(l.cooldown_until)],
    ['Hold ends', l.held_until && ahead(l.held_until)],
    ['Closes', l.state === 'recovering' && l.closes_at && ahead(l.closes_at)],
    ['Flapping', l.flapping && `Must stay clear for ${span(l.close_after_seconds * 1000)} to close`],
    ['Waits for', l.waits_for_heartbeat && ['The heartbeat of ', h('code', {}, l.waits_for_heartbeat)]],
    ['To deliver', l.pending.join(', ')],
    ['Error', l.last_error && h('code', {}, l.last_error)],
    ['Fell back to', l.fallback],
    ['Key', l.state !== 'closed' && !l.folded_into && l.key && h('code', {}, l.key)],
  ]));

export const lanes = (incident) => (incident.lanes.length > 0 ? incident.lanes.map(lane) : empty('No destination has this incident.'));
