import { h } from './dom.js';

export const number = (n) => n.toLocaleString('en');
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

// span gives the two largest units, such as "3h 20m".
export function span(ms) {
  const s = Math.round(Math.abs(ms) / 1000);
  const units = [[Math.floor(s / 86400), 'd'], [Math.floor(s / 3600) % 24, 'h'], [Math.floor(s / 60) % 60, 'm'], [s % 60, 's']];
  const first = units.findIndex(([n]) => n > 0);
  return first < 0 ? '0s' : units.slice(first, first + 2).filter(([n]) => n > 0).map((unit) => unit.join('')).join(' ');
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const day = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const dayAndYear = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

// clock is local time, with the date unless that is today, and the year unless it is this one.
export function clock(at) {
  const [date, now] = [new Date(at), new Date()];
  if (date.toDateString() === now.toDateString()) return timeOfDay.format(date);
  return `${(date.getFullYear() === now.getFullYear() ? day : dayAndYear).format(date)} ${timeOfDay.format(date)}`;
}

const time = (at, text) => h('time', { datetime: at, title: `${clock(at)} local time, ${at}` }, text);

export const moment = (at) => time(at, clock(at));
export const ago = (at) => time(at, `${span(Math.max(Date.now() - new Date(at), 0))} ago`);
export const ahead = (at) => time(at, new Date(at) > Date.now() ? `in ${span(new Date(at) - Date.now())}` : 'now');

// localTimes rewrites the RFC 3339 times in one of the server's sentences.
export const localTimes = (text) =>
  text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)/g, (at) => (Number.isNaN(Date.parse(at)) ? at : clock(at)));
