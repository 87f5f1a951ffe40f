import { mayAdminister, needsAdmin } from '../access.js';
import { address, call } from '../api.js';
import { h, render } from '../dom.js';
import { ago, ahead, number } from '../format.js';
import { onStats } from '../health.js';
import { badge, confirmed, empty, incidentLink, labels, tab, table } from '../parts.js';
import { searchBox, showList } from '../search.js';

// described shows the fields of an entry, and below them the labels that they do not repeat.
function described({ fields, labels: all }, heading = labels(fields)) {
  const others = Object.entries(all ?? {}).filter(([name, value]) => fields[name] !== value);
  return [heading, others.length > 0 && h('div', {}, labels(Object.fromEntries(others)))];
}

const DROPS = {
  path: 'drops',
  id: 'fingerprint',
  about: 'Alerts that a drop rule kept from every destination.',
  off: (registries) => !registries.drops_on && 'Dropping is off: the configuration has no drop rule.',
  size: (registries) => registries.drops,
  consequence: () => 'Its alerts are routed again, unless a drop rule still matches them.',
  columns: [
    ['Tag', (e) => h('span', { class: 'line' }, badge(e.tag), e.permanent && badge('permanent'))],
    ['Alert', (e) => (e.has_incident ? described(e, incidentLink(e.fingerprint, labels(e.fields))) : described(e)), 'main'],
    ['First', (e) => ago(e.first_dropped), 'number'],
    ['Last', (e) => ago(e.last_dropped), 'number'],
  ],
};

function endOfAudit({ diverted_to: diverted, firing }) {
  if (!diverted) return 'The incident is no longer flagged by the audit.';
  const where = diverted.join(' and ');
  if (firing === 0) return `The incident is no longer diverted to ${where}. When it next fires, it opens at its own destinations, and may page someone.`;
  return [h('strong', {}, 'This may page someone now.'), ` The incident is still firing, and is diverted to ${where}. `,
    'Without this entry it opens at its own destinations, and what was opened only by the diversion is closed as moved.'];
}

const AUDITS = {
  path: 'audits',
  id: 'fingerprint',
  about: 'Incidents that keep coming back.',
  off: (registries) => !registries.audits_on && 'The audit is off: the configuration has no audit section.',
  size: (registries) => registries.audits,
  consequence: endOfAudit,
  columns: [
    ['Window', (e) => h('span', { class: 'line' }, badge(e.current ? 'flagged' : 'over'), e.diverted_to && badge('diverted')), 'tight'],
    ['Incident', (e) => incidentLink(e.fingerprint, labels(e.fields)), 'main'],
    ['Re-entries', (e) => number(e.count), 'number'],
    ['Flagged', (e) => ago(e.flagged_at), 'number'],
  ],
};

function event(e) {
  const { summary, message, description } = e.annotations ?? {};
  const text = summary ?? message ?? description;
  return [text && h('div', {}, text), described(e),
    h('div', { class: 'summary' }, 'Signature ', h('code', {}, e.signature), e.canonical_id && `, first as ${e.canonical_id}`)];
}

const sightings = (kind) => ({
  path: `first-seen/${encodeURIComponent(kind)}`,
  id: 'signature',
  about: 'Events that are announced once, when they are first seen. Seen counts every alert or event received, repeats included.',
  off: (registries) => !(kind in registries.first_seen) && `First-seen rules are off${kind && ` for ${kind}`}: the configuration has no ${kind && 'such '}first_seen kind.`,
  size: (registries) => registries.first_seen[kind] ?? 0,
  consequence: () => 'The next such event counts as the first, and is announced.',
  columns: [
    ['Event', event, 'main'],
    ['Seen', (e) => number(e.count), 'number'],
    ['First', (e) => ago(e.first_seen), 'number'],
    ['Last', (e) => ago(e.last_seen), 'number'],
    ['Expires', (e) => (e.expires_at ? ahead(e.expires_at) : 'never'), 'number'],
  ],
});

function tabsOf(registries, shown, kind) {
  const kinds = Object.entries(registries.first_seen);
  return [
    tab('Dropped', registries.drops, address('hygiene'), shown === DROPS),
    tab('Audited', registries.audits, address('hygiene', { show: 'audits' }), shown === AUDITS),
    kinds.map(([name, size]) => tab(`First seen: ${name}`, size, address('hygiene', { kind: name }), name === kind)),
    kinds.length === 0 && tab('First seen', undefined, address('hygiene', { show: 'first-seen' }), shown !== DROPS && shown !== AUDITS),
  ];
}

export function show(main, parameters) {
  const { kind = '', show: chosen, q } = Object.fromEntries(parameters);
  const registry = ((kind || chosen === 'first-seen') && sightings(kind)) || (chosen === 'audits' ? AUDITS : DROPS);
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'Registries' });
  const off = h('div', { id: 'off' });
  const list = h('div', { id: 'list' });
  document.title = 'Hygiene · alertgate';
  main.append(h('h1', { class: 'unseen' }, 'Hygiene'),
    h('div', { class: 'toolbar' }, tabs, searchBox('Search this registry', 'Search: words or matchers', q, { kind, show: chosen })),
    h('p', { class: 'about' }, registry.about), off, list);

  const showCounts = ({ registries }) => {
    const why = registry.off(registries);
    const left = registry.size(registries) > 0;
    render(tabs, tabsOf(registries, registry, kind));
    render(off, why && empty(why, left && ' These entries are from before.'));
    list.hidden = Boolean(why) && !left;
  };
  onStats(showCounts);
  if (chosen === 'first-seen' && !kind) return;

  // The entry is gone even if the counts cannot be read, and the banners say why they cannot.
  const refresh = () => Promise.allSettled([reload(), call('GET', 'stats').then(showCounts)]);
  const remove = (entry) => h('button', {
    onclick: () => confirmed({
      question: 'Delete this entry?',
      consequence: [labels(entry.fields), h('br'), registry.consequence(entry)],
      verb: 'Delete',
      act: () => call('DELETE', `${registry.path}/${encodeURIComponent(entry[registry.id])}`).then(refresh),
    }),
  }, 'Delete');
  const reload = showList(list, parameters, {
    view: 'hygiene', path: registry.path, key: 'entries', nothing: 'No entries.',
    draw: (entries) => [
      table(mayAdminister ? [...registry.columns, ['', remove, 'tight']] : registry.columns, entries, (entry) => entry[registry.id]),
      !mayAdminister && needsAdmin('Deleting an entry'),
    ],
  });
}
