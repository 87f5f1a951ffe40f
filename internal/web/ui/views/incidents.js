import { address } from '../api.js';
import { h, render } from '../dom.js';
import { ago, number } from '../format.js';
import { onStats } from '../health.js';
import { badge, incidentLink, labels, severity, tab, table } from '../parts.js';
import { searchBox, showList } from '../search.js';
import { conditions, stormLink } from './lanes.js';

const TABS = new Map([
  ['active', { text: 'Active', states: ['open', 'held', 'recovering'], nothing: 'Nothing is firing.' }],
  ['open', { text: 'Open', states: ['open'], nothing: 'No incident is open.' }],
  ['held', { text: 'Held', states: ['held'], nothing: 'Nothing is being held back.' }],
  ['recovering', { text: 'Recovering', states: ['recovering'], nothing: 'No incident is recovering.' }],
  ['closed', { text: 'Closed', states: ['closed'], nothing: 'No incident has closed.' }],
  ['all', { text: 'All', states: ['open', 'held', 'recovering', 'closed'], nothing: 'No alert has arrived yet. Point a webhook receiver of Alertmanager at /webhook.' }],
  ['losses', { text: 'With losses', nothing: 'Nothing has been given up or orphaned.' }],
]);

function what(incident) {
  const fields = Object.entries(incident.fields).filter(([, value]) => value !== incident.rule);
  return [
    h('div', { class: 'line' },
      h('b', {}, incidentLink(incident.fingerprint, incident.rule || incident.fingerprint)),
      labels(Object.fromEntries(fields)), conditions(incident), incident.tags?.map(badge), incident.losses.length > 0 && badge('losses')),
    incident.summary && h('div', { class: 'summary' }, incident.summary),
  ];
}

const byName = (a, b) => a.destination.localeCompare(b.destination);

const lanes = (incident) => h('span', { class: 'line' }, incident.lanes.toSorted(byName).map((lane) => {
  const state = lane.failing_since ? 'failing' : lane.state;
  return h('span', { class: 'lane', 'data-word': state }, lane.destination, state !== incident.state && ` (${state})`,
    lane.folded_into && [' ', stormLink(lane, 'in a storm')]);
}));

const COLUMNS = [
  ['Severity', (incident) => severity(incident.severity, incident.muted), 'tight'],
  ['State', (incident) => badge(incident.state), 'tight'],
  ['Incident', what, 'main'],
  ['Firing', (incident) => number(incident.firing) + (incident.overflow ? '+' : ''), 'number'],
  ['Destinations', lanes],
  ['Began', (incident) => ago(incident.since), 'number'],
];

export function show(main, parameters) {
  const q = parameters.get('q');
  const chosen = TABS.has(parameters.get('show')) ? parameters.get('show') : null;
  // Someone who searches may be asking about a page that has long closed.
  const current = chosen ?? (q ? 'all' : 'active');
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'States' });
  const list = h('div', { id: 'list' });
  document.title = 'Incidents · alertgate';
  main.append(h('h1', { class: 'unseen' }, 'Incidents'),
    h('div', { class: 'toolbar' }, tabs, searchBox('Search incidents', 'Search: disk team="payments"', q, { show: chosen })), list);

  const drawTabs = (stats) => render(tabs, [...TABS].map(([name, { text, states }]) => {
    const size = q ? undefined : stats && (states?.reduce((sum, state) => sum + stats.incidents[state], 0) ?? stats.incidents_with_losses);
    return (states || size > 0 || name === current) && tab(text, size, address('', { show: name, q }), name === current);
  }));
  drawTabs();
  onStats(drawTabs);

  const { states, nothing } = TABS.get(current);
  // A storm stands in for its incidents, unless its own state may keep it off this tab.
  const foldsAway = !q && ['active', 'open', 'all'].includes(current);
  showList(list, parameters, {
    view: '', path: 'incidents', query: { state: states, losses: !states, folded: String(!foldsAway) }, key: 'incidents', nothing,
    draw: (incidents) => [
      table(COLUMNS, incidents),
      foldsAway && incidents.some((incident) => incident.storm && incident.firing > 0)
        && h('p', {}, h('small', {}, 'Incidents in a storm are counted above, and listed on its page. A search finds them too.')),
    ],
  });
}
