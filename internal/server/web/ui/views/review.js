// What woke people in a period, against the period before, and what to change.
import { address, call, repeat } from '../api.js';
import { dayColumns, weekGrid } from '../charts.js';
import { h, render } from '../dom.js';
import { count, number, span } from '../format.js';
import { empty, load, section, table } from '../parts.js';

const GROUPINGS = ['rule', 'destination', 'team', 'service', 'env', 'cluster'];
const MAX_ROWS = 200;
const REFRESH_MS = 60000; // a report reads every episode of two periods
const DAY_MS = 24 * 60 * 60 * 1000;

// Dates are as in 2026-01-31. What is no date is left for the server to refuse.
const addDays = (date, days) => (/^\d{4}-\d\d-\d\d$/.test(date) && new Date(Date.parse(date) + days * DAY_MS).toJSON()?.slice(0, 10)) || date;

function dateIn(timeZone, time) {
  try {
    return new Date(time).toLocaleDateString('sv', { timeZone });
  } catch {
    return dateIn('UTC', time); // the server says what is wrong with the zone
  }
}

// A view has the dates from and to, both included, or else the API's since and until.
function viewOf(parameters) {
  const given = (name) => parameters.get(name)?.trim();
  const view = { by: given('by') || 'rule', tz: given('tz') || Intl.DateTimeFormat().resolvedOptions().timeZone, filter: given('filter') };
  if (given('since') || given('until')) return { since: given('since'), until: given('until'), ...view };
  const to = given('to') || dateIn(view.tz, Date.now());
  return { from: given('from') || addDays(to, -6), to, ...view };
}

const queryOf = ({ from, to, ...rest }) => (to ? { since: from, until: addDays(to, 1), ...rest } : rest);

function form(view) {
  const field = (name, more) => h('input', { name, value: view[name], autocapitalize: 'off', autocomplete: 'off', spellcheck: 'false', ...more });
  return h('form', { class: 'review-form', action: address('review') },
    h('label', { class: 'date' }, 'From', field('from', { type: 'date' })),
    h('label', { class: 'date' }, 'To, included', field('to', { type: 'date' })),
    h('label', {}, 'Time zone', field('tz')),
    h('label', {}, 'By rule, destination or label', field('by', { list: 'groupings' })),
    h('datalist', { id: 'groupings' }, GROUPINGS.map((value) => h('option', { value }))),
    h('label', { class: 'wide' }, 'Filter', field('filter', { type: 'search', placeholder: 'team="payments"' })),
    h('button', { class: 'primary' }, 'Show'));
}

function period({ since, until, tz, previous, pages_by_day: days }, view) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeZone: tz, ...(!view.to && { timeStyle: 'short', hourCycle: 'h23' }) });
  const earlier = view.to ? { from: addDays(view.from, -days.length), to: addDays(view.from, -1) } : { since: previous.since, until: previous.until };
  const goesOn = Date.parse(until) > Date.now();
  return h('p', { class: 'period' },
    h('span', {}, `${format.format(Date.parse(since))} to ${format.format(Date.parse(until) - 1)}, ${tz}.`, goesOn && ' Not over yet; read once a minute.'),
    h('a', { id: 'earlier', href: address('review', { ...view, ...earlier }) }, 'The period before'),
    h('a', { id: 'latest', href: address('review', { by: view.by, tz, filter: view.filter }) }, 'The last 7 days'),
    h('a', { id: 'csv', href: address('api/v1/report', { ...queryOf(view), format: 'csv' }), download: 'review.csv' }, 'Download CSV'));
}

const clearedCaption = (report) => (report.acknowledgements_seen ? 'Cleared unacknowledged' : 'Cleared, no answer seen');

const unseenNote = (report) => !report.acknowledgements_seen && h('p', { class: 'note', id: 'unseen' }, h('small', {},
  'Acknowledgements made in PagerDuty are not known: alertgate sees them only with an ', h('code', {}, 'api_token'), '.'));

function retentionWarning({ complete, previous }) {
  if (complete && previous.complete) return null;
  return h('p', { class: 'banner warn' }, `The figures of ${complete ? 'the period before' : 'this period'} may be too low: some of its rows are past `,
    h('code', {}, 'store.report_retention'), ', or could not be read.');
}

function totals(report) {
  const { total, previous } = report;
  const figures = { pages: 'Pages', night_pages: 'Pages from 22:00 to 07:00', cleared_unacknowledged: clearedCaption(report), incidents: 'Incidents' };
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

function rows(report) {
  const { by, rows: all, total } = report;
  const nothing = (text) => h('span', { class: 'nothing' }, text);
  const counted = (heading, field) => [heading, (row) => (row[field] === 0 ? nothing('0') : number(row[field])), 'number'];
  const median = (heading, field) => [heading, (row) => (row[field] === null ? nothing('–') : span(row[field] * 1000)), 'number'];
  const drawn = table([
    [by, (row) => (row === total ? 'Total' : h('bdi', {}, row.key || '(none)')), 'row-key'],
    counted('Incidents', 'incidents'),
    counted('Pages', 'pages'),
    counted('At night', 'night_pages'),
    counted('Posts', 'posts'),
    counted(report.acknowledgements_seen ? 'Acknowledged' : 'Answers seen', 'acknowledged'),
    counted(clearedCaption(report), 'cleared_unacknowledged'),
    median('Time to acknowledge', 'time_to_acknowledge_seconds'),
    median('Time to resolve', 'time_to_resolve_seconds'),
    counted('Pages saved', 'saved'),
  ], [...all.slice(0, MAX_ROWS), total]);
  drawn.querySelector('tbody tr:last-child').classList.add('total');
  return section(`By ${by}`, drawn, h('p', { class: 'note' }, h('small', {},
    all.length > MAX_ROWS && `These are the first ${MAX_ROWS} of ${count(all.length, 'row')}. The total and the CSV have them all. `,
    'Pages are for PagerDuty and posts for Slack. Each counts in every row that it was about, and once in the total. Times are medians, from the first notification. ',
    'Pages saved are the returns, lapsed holds and folded openings at a pager, less storm pages, spreads and repeats.')));
}

// withCode sets what the server put between backticks as code.
const withCode = (text) => text.split('`').map((part, i) => (i % 2 ? h('code', {}, part) : part));

const advice = (items) => section('What to change', items.length === 0
  ? empty('No advice for this period.')
  : h('div', { class: 'card advice' },
    h('ol', {}, items.map(({ rule, text }) => h('li', {}, h('b', {}, h('bdi', {}, rule)), ' ', withCode(text), '.'))),
    h('p', {}, 'To do so, add this to the config. Each line delays that rule at those pagers, and nothing else.'),
    h('pre', { id: 'overrides' }, ['overrides:', ...items.map(({ override }) => `  ${override}`)].join('\n'))));

function draw(report, view) {
  const none = view.filter ? 'No recorded incident in this period matches the filter.' : 'No incident is recorded for this period.';
  return [
    period(report, view), retentionWarning(report), totals(report), unseenNote(report), plots(report),
    report.rows.length === 0 ? section(`By ${report.by}`, empty(none)) : [rows(report), advice(report.advice)],
  ];
}

export function show(main, parameters) {
  document.title = 'Review · alertgate';
  const view = viewOf(parameters);
  const [fields, result] = [form(view), h('div', { id: 'review' })];
  render(main, h('h1', {}, 'Review'), fields, result);

  // The address names the period and the zone, so that it shows the same to anyone on any day.
  function pin({ since, until, pages_by_day: days }) {
    if (!view.to) {
      Object.assign(view, { since, until });
      fields.elements.from.value ||= days[0].date;
      fields.elements.to.value ||= days.at(-1).date;
    }
    history.replaceState(null, '', address('review', view));
  }

  let due = 0;
  repeat(async () => {
    if (Date.now() < due) return;
    await load(result, async () => {
      if (view.from > view.to) return h('p', { class: 'banner warn', role: 'alert' }, 'From is later than To.');
      const report = await call('GET', 'report', { query: queryOf(view) });
      due = Date.now() + REFRESH_MS;
      pin(report);
      return draw(report, view);
    });
  });
}
