import { address, call } from '../api.js';
import { h, render } from '../dom.js';
import { ago, ahead, number } from '../format.js';
import { onStats } from '../health.js';
import { badge, confirmed, incidentLink, labels, tab, table } from '../parts.js';
import { searchBox, showList } from '../search.js';

const DROPS = {
  path: 'drops',
  id: 'fingerprint',
  about: 'Alerts that a drop rule kept from every destination.',
  consequence: 'Its alerts are routed again, unless a drop rule still matches them.',
  columns: [
    ['Tag', (e) => h('span', { class: 'line' }, badge(e.tag), e.permanent && badge('permanent'))],
    ['Incident', (e) => incidentLink(e.fingerprint, labels(e.fields)), 'main'],
    ['First', (e) => ago(e.first_dropped), 'number'],
    ['Last', (e) => ago(e.last_dropped), 'number'],
  ],
};

const AUDITS = {
  path: 'audits',
  id: 'fingerprint',
  about: 'Incidents that keep coming back.',
  consequence: 'The incident is no longer flagged by the audit.',
  columns: [
    ['Window', (e) => badge(e.current ? 'flagged' : 'over'), 'tight'],
    ['Incident', (e) => incidentLink(e.fingerprint, labels(e.fields)), 'main'],
    ['Re-entries', (e) => number(e.count), 'number'],
    ['Flagged', (e) => ago(e.flagged_at), 'number'],
  ],
};

const sightings = (kind) => ({
  path: `first-seen/${encodeURIComponent(kind)}`,
  id: 'signature',
  about: 'Events that are announced once, when they are first seen.',
  consequence: 'The next such event counts as the first, and is announced.',
  columns: [
    ['Signature', (e) => [labels(e.fields), e.canonical_id && h('div', { class: 'summary' }, `First as ${e.canonical_id}`)], 'main'],
    ['Seen', (e) => number(e.count), 'number'],
    ['First', (e) => ago(e.first_seen), 'number'],
    ['Last', (e) => ago(e.last_seen), 'number'],
    ['Expires', (e) => (e.expires_at ? ahead(e.expires_at) : 'never'), 'number'],
  ],
});

export function show(main, parameters) {
  const { kind, show: chosen, q } = Object.fromEntries(parameters);
  const registry = (kind && sightings(kind)) || (chosen === 'audits' ? AUDITS : DROPS);
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'Registries' });
  const list = h('div', { id: 'list' });
  document.title = 'Hygiene · alertgate';
  main.append(h('h1', { class: 'unseen' }, 'Hygiene'),
    h('div', { class: 'toolbar' }, tabs, searchBox('Search this registry', 'Search: words or matchers', q, { kind, show: chosen })),
    h('p', { class: 'about' }, registry.about), list);

  onStats(({ registries }) => render(tabs,
    tab('Dropped', registries.drops, address('hygiene'), registry === DROPS),
    tab('Audited', registries.audits, address('hygiene', { show: 'audits' }), registry === AUDITS),
    Object.entries(registries.first_seen).map(([name, size]) => tab(`First seen: ${name}`, size, address('hygiene', { kind: name }), name === kind))));

  const remove = (entry) => h('button', {
    onclick: () => confirmed({
      question: 'Delete this entry?',
      consequence: [labels(entry.fields), h('br'), registry.consequence],
      verb: 'Delete',
      act: () => call('DELETE', `${registry.path}/${encodeURIComponent(entry[registry.id])}`).then(reload),
    }),
  }, 'Delete');
  const reload = showList(list, parameters, {
    view: 'hygiene', path: registry.path, key: 'entries', nothing: 'No entries.',
    draw: (entries) => table([...registry.columns, ['', remove, 'tight']], entries),
  });
}
