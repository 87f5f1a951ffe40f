// What woke people in a period, against the period before, and what to change.
import { address, call, repeat } from '../api.js';
import { dayColumns, weekGrid } from '../charts.js';
import { h, render } from '../dom.js';
import { count, number, span } from '../format.js';
import { empty, load, section, table } from '../parts.js';

const PERIODS = { '1d': '24 hours', '7d': '7 days', '14d': '14 days', '30d': '30 days', '90d': '90 days' };
const GROUPINGS = ['rule', 'destination', 'team', 'service', 'env', 'cluster'];
const MAX_ROWS = 200;
const REFRESH_MS = 60000; // a report reads every episode of two periods

function queryOf(parameters) {
  const given = (name) => parameters.get(name)?.trim();
  return {
    since: given('since') || '7d',
    until: given('until'),
    by: given('by') || 'rule',
    tz: given('tz') || Intl.DateTimeFormat().resolvedOptions().timeZone,
    filter: given('filter'),
  };
}

function form(query) {
  const periods = Object.entries({ [query.since]: query.since, ...PERIODS });
  const text = (name, more) => h('input', { name, value: query[name], autocapitalize: 'off', autocomplete: 'off', spellcheck: 'false', ...more });
  return h('form', { class: 'review-form', action: address('review') },
    h('label', {}, 'Period', h('select', { name: 'since' },
      periods.map(([value, name]) => h('option', { value, selected: value === query.since && '' }, name)))),
    h('label', {}, 'Time zone', text('tz')),
    h('label', {}, 'By rule, destination or label', text('by', { list: 'groupings' })),
    h('datalist', { id: 'groupings' }, GROUPINGS.map((value) => h('option', { value }))),
    h('label', { class: 'wide' }, 'Filter', text('filter', { type: 'search', placeholder: 'team="payments"' })),
    query.until && text('until', { type: 'hidden' }),
    h('button', { class: 'primary' }, 'Show'));
}

function period({ since, until, tz, previous }, query) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23', timeZone: tz });
  // A duration counts back from until, and so moves with it.
  const earlier = { ...query, since: /^\d+[a-z]/.test(query.since) ? query.since : previous.since, until: previous.until };
  return h('p', { class: 'period' },
    h('span', {}, `${format.format(new Date(since))} to ${format.format(new Date(until))}, ${tz}.`, !query.until && ' Read once a minute.'),
    h('a', { id: 'earlier', href: address('review', earlier) }, 'The period before'),
    query.until && h('a', { href: address('review', { ...query, until: '' }) }, 'Up to now'),
    h('a', { id: 'csv', href: address('api/v1/report', { ...query, format: 'csv' }), download: 'review.csv' }, 'Download CSV'));
}

function retentionWarning({ complete, previous }) {
  if (complete && previous.complete) return null;
  return h('p', { class: 'banner warn' }, `The figures of ${complete ? 'the period before' : 'this period'} may be too low: some of its rows are past `,
    h('code', {}, 'store.report_retention'), ', or could not be read.');
}

function totals({ total, previous }) {
  const figures = { pages: 'Pages', night_pages: 'Pages from 22:00 to 07:00', cleared_unacknowledged: 'Cleared unacknowledged', incidents: 'Incidents' };
  return h('div', { class: 'figures' }, Object.entries(figures).map(([field, caption]) =>
    h('div', { class: 'card' }, caption, h('b', {}, number(total[field])), h('small', {}, `${number(previous.total[field])} in the period before`))));
}

function plots(report) {
  const [hours, hoursBefore] = [report.pages_by_hour, report.previous.pages_by_hour];
  const scale = Math.max(...hours.flat(), ...hoursBefore.flat());
  return h('div', { class: 'plots' }, [
    dayColumns(report.pages_by_day, report.previous.pages_by_day, 'Pages by day'),
    weekGrid(hours, scale, 'current', 'Pages by hour of the week'),
    weekGrid(hoursBefore, scale, 'before', 'The period before'),
  ].map((plot) => h('div', { class: 'card' }, plot)));
}

function rows({ by, rows: all, total }) {
  const nothing = (text) => h('span', { class: 'nothing' }, text);
  const counted = (heading, field) => [heading, (row) => (row[field] === 0 ? nothing('0') : number(row[field])), 'number'];
  const median = (heading, field) => [heading, (row) => (row[field] === null ? nothing('–') : span(row[field] * 1000)), 'number'];
  const drawn = table([
    [by, (row) => (row === total ? 'Total' : h('bdi', {}, row.key || '(none)')), 'name'],
    counted('Incidents', 'incidents'),
    counted('Pages', 'pages'),
    counted('At night', 'night_pages'),
    counted('Posts', 'posts'),
    counted('Acknowledged', 'acknowledged'),
    counted('Cleared unacknowledged', 'cleared_unacknowledged'),
    median('Time to acknowledge', 'time_to_acknowledge_seconds'),
    median('Time to resolve', 'time_to_resolve_seconds'),
    counted('Saved', 'saved'),
  ], [...all.slice(0, MAX_ROWS), total]);
  drawn.querySelector('tbody tr:last-child').classList.add('total');
  return section(`By ${by}`, drawn, h('p', { class: 'note' }, h('small', {},
    all.length > MAX_ROWS && `These are the first ${MAX_ROWS} of ${count(all.length, 'row')}. The total and the CSV have them all. `,
    'Pages went to PagerDuty and posts to Slack; other destinations have neither. Times are medians, from the first notification. Saved counts returns that stayed one incident, holds that lapsed, and folded openings.')));
}

// withCode sets what the server put between backticks as code.
const withCode = (text) => text.split('`').map((part, i) => (i % 2 ? h('code', {}, part) : part));

const advice = (items) => section('What to change', items.length === 0
  ? empty('No advice for this period.')
  : h('ol', { class: 'card advice' }, items.map(({ rule, text }) => h('li', {}, h('b', {}, h('bdi', {}, rule)), ' ', withCode(text), '.'))));

function draw(report, query) {
  const none = query.filter ? 'No recorded incident in this period matches the filter.' : 'No incident is recorded for this period.';
  return [
    period(report, query), retentionWarning(report), totals(report), plots(report),
    report.rows.length === 0 ? section(`By ${report.by}`, empty(none)) : [rows(report), advice(report.advice)],
  ];
}

export function show(main, parameters) {
  document.title = 'Review · alertgate';
  const query = queryOf(parameters);
  const result = h('div', { id: 'review' });
  render(main, h('h1', {}, 'Review'), form(query), result);
  let due = 0;
  repeat(async () => {
    if (Date.now() < due) return;
    await load(result, async () => {
      const report = await call('GET', 'report', { query });
      due = Date.now() + REFRESH_MS;
      return draw(report, query);
    });
  });
}
