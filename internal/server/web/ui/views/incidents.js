import { address, call } from '../api.js';
import { h, render } from '../dom.js';
import { ago, number } from '../format.js';
import { onStats } from '../health.js';
import { badge, incidentLink, labels, severity, tab, table } from '../parts.js';
import { searchBox, showList } from '../search.js';
import { conditions, stormLink } from './lanes.js';
import { stormConditions, stormDestinations, stormFiring } from './storm.js';

const TABS = new Map([
  ['active', { text: 'Active', states: ['open', 'held', 'recovering'], nothing: 'Nothing is firing.' }],
  ['open', { text: 'Open', states: ['open'], nothing: 'No incident is open.' }],
  ['held', { text: 'Held', states: ['open', 'held'], held: true, nothing: 'Nothing is being held back.' }],
  ['recovering', { text: 'Recovering', states: ['recovering'], nothing: 'No incident is recovering.' }],
  ['closed', { text: 'Closed', states: ['closed'], nothing: 'No incident has closed.' }],
  ['all', { text: 'All', states: ['open', 'held', 'recovering', 'closed'], nothing: 'No alert has arrived yet. Point a webhook receiver of Alertmanager at /webhook.' }],
  ['losses', { text: 'With losses', nothing: 'Nothing has been given up or orphaned.' }],
]);

const LEVELS = ['critical', 'error', 'warning', 'info'];
const MAX_OPEN_COUNTED = 1000;

// countHeld includes those that are open at another destination, which the stats count as open.
// It gives no number where that would be costly.
async function countHeld({ incidents }) {
  if (incidents.open === 0) return incidents.held;
  if (incidents.open > MAX_OPEN_COUNTED) return undefined;
  const page = await call('GET', 'incidents', { query: { state: 'open', held: true, limit: MAX_OPEN_COUNTED } }).catch(() => null);
  return page ? incidents.held + page.incidents.length : undefined;
}

function what(incident) {
  const fields = Object.entries(incident.fields).filter(([, value]) => value !== incident.rule);
  const { whole_storm: whole } = incident;
  const { headline } = whole ?? incident;
  return [
    h('div', { class: 'line' },
      h('b', {}, incidentLink(incident.fingerprint, incident.rule || incident.fingerprint)),
      labels(Object.fromEntries(fields)), whole ? stormConditions(whole) : conditions(incident), incident.tags?.map(badge), incident.losses.length > 0 && badge('losses')),
    headline && h('div', { class: 'summary' }, headline),
  ];
}

const byName = (a, b) => a.destination.localeCompare(b.destination);

const lanes = (incident) => h('span', { class: 'line' }, incident.lanes.toSorted(byName).map((lane) => {
  const state = (lane.pending.length > 0 && (lane.failing_since ? 'failing' : 'queued')) || (lane.given_up_at && 'given_up') || lane.state;
  return h('span', { class: 'lane', 'data-word': state }, lane.destination, state !== incident.state && ` (${state.replaceAll('_', ' ')})`,
    lane.folded_into && [' ', stormLink(lane, 'in a storm')]);
}));

const COLUMNS = [
  ['Severity', (incident) => severity(incident.severity, incident.muted), 'tight'],
  ['State', (incident) => badge(incident.state), 'tight'],
  ['Incident', what, 'main'],
  ['Firing', (incident) => (incident.whole_storm ? stormFiring(incident.whole_storm) : number(incident.firing) + (incident.overflow ? '+' : '')), 'number'],
  ['Destinations', (incident) => (incident.whole_storm ? stormDestinations(incident) : lanes(incident))],
  ['Began', (incident) => ago((incident.whole_storm ?? incident).since), 'number'],
];

export function show(main, parameters) {
  const q = parameters.get('q');
  const chosen = TABS.has(parameters.get('show')) ? parameters.get('show') : null;
  // Someone who searches may be asking about a page that has long closed.
  const current = chosen ?? (q ? 'all' : 'active');
  const level = LEVELS.find((name) => name === parameters.get('level'));
  const chosenSort = ['severity', 'newest'].find((name) => name === parameters.get('sort'));
  const sort = chosenSort ?? (current === 'closed' ? 'newest' : 'severity');
  const kept = { show: chosen, level, sort: chosenSort };
  const link = (change) => address('', { ...kept, q, ...change });
  const choices = (label, name, now, options) => h('nav', { class: 'tabs', 'aria-label': label },
    options.map(([value, text]) => tab(text, undefined, link({ [name]: value }), value === now)));
  const tabs = h('nav', { class: 'tabs', 'aria-label': 'States' });
  const list = h('div', { id: 'list' });
  document.title = 'Incidents · alertgate';
  main.append(h('h1', { class: 'unseen' }, 'Incidents'),
    h('div', { class: 'toolbar filters' }, tabs,
      choices('Levels', 'level', level, [[undefined, 'Any level'], ...LEVELS.map((name) => [name, name])]),
      choices('Order', 'sort', sort, [['severity', 'Worst first'], ['newest', 'Newest first']])),
    // The results follow the search box, so that Tab goes from one to the other.
    searchBox('Search incidents', 'Search: disk team="payments"', q, kept),
    list);

  const narrowed = Boolean(q || level);
  const drawTabs = (stats, heldCount) => render(tabs, [...TABS].map(([name, { text, states, held }]) => {
    const total = stats && (states?.reduce((sum, state) => sum + stats.incidents[state], 0) ?? stats.incidents_with_losses);
    const size = held ? heldCount : total;
    return (states || size > 0 || name === current) && tab(text, narrowed ? undefined : size, link({ show: name }), name === current);
  }));
  drawTabs();
  onStats(async (stats) => drawTabs(stats, narrowed ? undefined : await countHeld(stats)));

  const { states, held, nothing } = TABS.get(current);
  // A storm stands in for its incidents, unless its own state may keep it off this tab.
  const foldsAway = !narrowed && ['active', 'open', 'all'].includes(current);
  showList(list, parameters, {
    view: '', path: 'incidents', query: { state: states, held, severity: level, sort, losses: !states, folded: String(!foldsAway), whole_storms: Boolean(states) }, key: 'incidents',
    nothing: level ? `No incident here has the level ${level}.` : nothing,
    draw: (incidents) => [
      table(COLUMNS, incidents, (incident) => incident.fingerprint),
      foldsAway && incidents.some((incident) => incident.storm && incident.state !== 'closed')
        && h('p', {}, h('small', {}, 'Incidents in a storm are counted above, and listed on its page. A search finds them too.')),
    ],
  });
}
