// Charts are laid out in percentages, so that their text keeps its size on any screen.
import { h, svg } from './dom.js';
import { number } from './format.js';

const percent = (part, whole) => `${(100 * part) / whole}%`;
const hourOf = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' });

// roundUp returns an even, round number for the top of an axis.
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [2, 4, 6, 8, 10].map((k) => k * unit).find((top) => top >= n);
}

// columns draws one field of the steps over time.
export function columns(steps, field, title) {
  const peak = Math.max(...steps.map((step) => step[field]));
  const top = roundUp(peak);
  const bars = steps.map((step, i) => {
    const start = new Date(step.start);
    const x = percent(i, steps.length);
    const height = step[field] && Math.max(step[field], top / 80); // one among thousands still shows
    return [
      start.getHours() % 4 === 0 && start.getMinutes() === 0 && svg('text', { x, y: '100%', dy: 17, 'text-anchor': 'middle' }, hourOf.format(start)),
      svg('rect', { class: field, x, y: percent(top - height, top), width: percent(0.8, steps.length), height: percent(height, top) },
        svg('title', {}, `${hourOf.format(start)}: ${number(step[field])}`)),
    ];
  });
  const grid = [0, top / 2, top].map((value) => {
    const y = percent(top - value, top);
    return [
      svg('line', { x2: '100%', y1: y, y2: y }),
      svg('text', { x: -8, y, dy: 4, 'text-anchor': 'end' }, value.toLocaleString('en', { notation: 'compact' })),
    ];
  });
  return h('figure', {}, h('figcaption', {}, title),
    svg('svg', { class: 'columns', role: 'img', 'aria-label': `${title}: at most ${number(peak)}` }, grid, bars));
}

// bar draws what was heard of a rule, and within it what passed.
export const bar = ({ heard, passed }, most) =>
  svg('svg', { class: 'bar', 'aria-hidden': 'true' },
    svg('rect', { class: 'heard', width: percent(heard, most), height: '100%' }),
    svg('rect', { class: 'notifications', width: percent(passed, most), height: '100%' }));
