// Charts are laid out in percentages, so that their text keeps its size on any screen.
import { h, svg } from './dom.js';
import { count, number } from './format.js';

const percent = (part, whole) => `${(100 * part) / whole}%`;
const hourOf = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' });
// A date with no time is parsed as UTC, so it is shown as UTC too.
const dateOf = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });
const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];
const MAX_DATES_NAMED = 5; // what fits on a phone

// roundUp returns an even, round number for the top of an axis.
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n - 1, 1)));
  return [2, 4, 6, 8, 10].map((k) => k * unit).find((top) => top >= n);
}

const grid = (top) => [0, top / 2, top].map((value) => {
  const y = percent(top - value, top);
  return [
    svg('line', { x2: '100%', y1: y, y2: y }),
    svg('text', { x: -8, y, dy: 4, 'text-anchor': 'end' }, value.toLocaleString('en', { notation: 'compact' })),
  ];
});

function column(value, top, attributes, tip) {
  const height = value && Math.max(value, top / 80); // one among thousands still shows
  return svg('rect', { ...attributes, y: percent(top - height, top), height: percent(height, top) }, svg('title', {}, tip));
}

const caption = (x, text) => svg('text', { x, y: '100%', dy: 17, 'text-anchor': 'middle' }, text);

// columns draws one field of the steps over time.
export function columns(steps, field, title) {
  const peak = Math.max(...steps.map((step) => step[field]));
  const top = roundUp(peak);
  const bars = steps.map((step, i) => {
    const start = new Date(step.start);
    const x = percent(i, steps.length);
    return [
      start.getHours() % 4 === 0 && start.getMinutes() === 0 && caption(x, hourOf.format(start)),
      column(step[field], top, { class: field, x, width: percent(0.8, steps.length) }, `${hourOf.format(start)}: ${number(step[field])}`),
    ];
  });
  return h('figure', {}, h('figcaption', {}, title),
    svg('svg', { class: 'columns', role: 'img', 'aria-label': `${title}: at most ${number(peak)}` }, grid(top), bars));
}

// bar draws what was heard of a rule, and within it what passed.
export const bar = ({ heard, passed }, most) =>
  svg('svg', { class: 'bar', 'aria-hidden': 'true' },
    svg('rect', { class: 'heard', width: percent(heard, most), height: '100%' }),
    svg('rect', { class: 'notifications', width: percent(passed, most), height: '100%' }));

// dayColumns draws each day's pages, beside those of the day at the same place in the period before.
export function dayColumns(days, daysBefore, title) {
  const slots = Math.max(days.length, daysBefore.length);
  const top = roundUp(Math.max(...[...days, ...daysBefore].map((day) => day.pages)));
  const named = (day) => dateOf.format(new Date(day.date));
  const series = (list, kind, offset) => list.map((day, i) =>
    column(day.pages, top, { class: kind, x: percent(i + offset, slots), width: percent(0.35, slots) },
      `${named(day)}: ${count(day.pages, 'page')}, ${number(day.night_pages)} at night`));
  const every = Math.ceil(slots / MAX_DATES_NAMED);
  return h('figure', {},
    h('figcaption', {}, title, ' ', h('small', { class: 'key' }, 'this period'), ' ', h('small', { class: 'key before' }, 'the period before')),
    svg('svg', { class: 'columns days', role: 'img', 'aria-label': `${title}: at most ${number(Math.max(...days.map((day) => day.pages)))}` },
      grid(top), series(daysBefore, 'before', 0.15), series(days, 'current', 0.5),
      days.map((day, i) => i % every === 0 && caption(percent(i + 0.5, slots), named(day)))));
}

// weekGrid shades each hour of the week, Monday first, by its pages. An hour with scale pages has the full colour.
export function weekGrid(weekdays, scale, kind, title) {
  const at = (hour) => `${String(hour).padStart(2, '0')}:00`;
  const peak = `at most ${number(Math.max(0, ...weekdays.flat()))}`;
  const cell = (day) => (pages, hour) => svg('rect', {
    class: pages ? kind : 'none', 'fill-opacity': pages ? 0.35 + (0.65 * pages) / scale : 1,
    x: percent(hour, 24), y: percent(day, 7), width: percent(1, 24), height: percent(1, 7),
  }, svg('title', {}, `${WEEKDAYS[day]} ${at(hour)}: ${count(pages, 'page')}`));
  return h('figure', {}, h('figcaption', {}, title, ' ', h('small', {}, peak)),
    svg('svg', { class: 'columns week', role: 'img', 'aria-label': `${title}: ${peak}` },
      weekdays.map((hours, day) => [
        svg('text', { x: -8, y: percent(day + 0.5, 7), dy: 4, 'text-anchor': 'end' }, WEEKDAYS[day]),
        hours.map(cell(day)),
      ]),
      [0, 6, 12, 18].map((hour) => caption(percent(hour + 0.5, 24), at(hour)))));
}
