// An incident's lanes and timers, in words.
import { h } from '../dom.js';
import { ago, ahead } from '../format.js';
import { badge, empty, facts, severity } from '../parts.js';

const isFuture = (at) => at && new Date(at) > Date.now();

function timers(lane) {
  const { destination, retry_at: retry, held_until: held, closes_at: closes } = lane;
  return [
    lane.failing_since && retry && [retry, [`Delivery to ${destination} is tried again `, ahead(retry), '.']],
    held && [held, [`Held back by the cooldown: ${destination} is notified `, ahead(held), ' if it still fires.']],
    closes && lane.state === 'recovering' && [closes, [`It closes at ${destination} `, ahead(closes), ' unless it fires again.']],
  ].filter(Boolean);
}

export function nextTimer({ lanes: all, state, firing, next_timer: next }) {
  const [first] = all.flatMap(timers).sort(([a], [b]) => new Date(a) - new Date(b));
  if (first) return first[1];
  if (state === 'closed') return firing > 0 ? 'It fires, but is open at no destination. The timeline says why.' : 'Closed. Nothing more is due.';
  const reminded = next && all.find((lane) => lane.state === 'open' && lane.cooldown_until === next);
  if (reminded) return ['The cooldown ends ', ahead(next), `. Then ${reminded.destination} is reminded of what has joined or restarted.`];
  return ['Open until its alerts clear, and nothing is held back.', next && [' Its timers are next checked ', ahead(next), '.']];
}

const lane = (l) => h('div', { class: 'card' },
  h('div', { class: 'line' }, h('b', {}, l.destination), badge(l.state), severity(l.severity), l.failing_since && badge('failing')),
  facts([
    ['Notified', l.notified_at && ago(l.notified_at)],
    ['Cooldown ends', isFuture(l.cooldown_until) && ahead(l.cooldown_until)],
    ['Hold ends', l.held_until && ahead(l.held_until)],
    ['Closes', l.state === 'recovering' && l.closes_at && ahead(l.closes_at)],
    ['To deliver', l.pending.join(', ')],
    ['Error', l.last_error && h('code', {}, l.last_error)],
    ['Fell back to', l.fallback],
    ['Key', l.state !== 'closed' && l.key && h('code', {}, l.key)],
  ]));

export const lanes = (incident) => (incident.lanes.length > 0 ? incident.lanes.map(lane) : empty('No destination has this incident.'));
