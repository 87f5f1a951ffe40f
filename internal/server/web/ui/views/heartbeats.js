// The sources of heartbeats, and what a silent one holds open.
import { call, repeat } from '../api.js';
import { h } from '../dom.js';
import { ago, ahead, count, number } from '../format.js';
import { badge, empty, incidentLink, labels, load, table } from '../parts.js';

const STATES = ['missing', 'resolved', 'beating'];

function named({ fingerprint, rule, fields }) {
  const scope = Object.entries(fields).filter(([, value]) => value !== rule);
  return h('div', { class: 'line' }, incidentLink(fingerprint, rule || fingerprint), labels(Object.fromEntries(scope)));
}

function holds(held) {
  if (!held) return h('div', { class: 'summary' }, 'It holds no incident open.');
  const rest = held.total - held.incidents.length;
  return h('details', {}, h('summary', {}, `It holds ${count(held.total, 'incident')} open`),
    held.incidents.map(named), rest > 0 && h('small', {}, `and ${number(rest)} more`));
}

function draw({ sources, held_open: held = {} }) {
  if (sources.length === 0) return empty('No heartbeat has been heard yet, so nobody is told if monitoring stops.');
  const silent = (s) => s.state !== 'beating';
  return [
    h('p', {}, `${number(sources.length - sources.filter(silent).length)} of ${count(sources.length, 'source')} beating.`),
    table([
      ['State', (s) => badge(s.state), 'tight'],
      ['Source', (s) => [h('b', {}, s.state === 'missing' ? incidentLink(s.fingerprint, s.source) : s.source), silent(s) && holds(held[s.source])], 'main'],
      ['Last beat', (s) => (s.last_beat ? ago(s.last_beat) : 'none'), 'number'],
      ['Missing', (s) => (s.missing_at ? (s.state === 'missing' ? ago : ahead)(s.missing_at) : 'if resolved'), 'number'],
    ], sources.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state)), (s) => s.source),
  ];
}

export function show(main) {
  const list = h('div', { id: 'list' });
  document.title = 'Heartbeats · alertgate';
  main.append(h('h1', {}, 'Heartbeats'),
    h('p', { class: 'about' }, 'Alerts that should always fire. While a source is silent, its incidents do not close.'), list);
  repeat(() => load(list, async () => draw(await call('GET', 'heartbeats', { query: { held_open: true } }))));
}
