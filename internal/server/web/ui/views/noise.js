import { address } from '../api.js';
import { bar, columns } from '../charts.js';
import { h, render } from '../dom.js';
import { ago, number, span } from '../format.js';
import { onStats } from '../health.js';
import { badge, empty, facts, section, table } from '../parts.js';

const figure = (value, caption) => h('div', { class: 'card' }, h('b', {}, number(value)), h('small', {}, caption));

function rules(noisiest) {
  if (noisiest.length === 0) return empty('No alert has arrived in the last day.');
  const most = Math.max(...noisiest.map((rule) => rule.heard));
  return table([
    ['Rule', ({ rule, first_seen_kind: kind }) => h('a', { href: address(kind ? 'hygiene' : '', { kind, q: rule }) }, rule), 'rule'],
    ['', (rule) => bar(rule, most), 'main'],
    ['Heard', (rule) => number(rule.heard), 'number'],
    ['Passed', (rule) => number(rule.passed), 'number'],
  ], noisiest);
}

const destination = (d) => [d.name, h('span', { class: 'line' },
  d.failing_since && badge('failing'),
  d.waiting > 0 ? h('span', {}, `${number(d.waiting)} waiting`, d.waiting_since && [', the oldest from ', ago(d.waiting_since)]) : 'nothing waiting')];

function draw({ noise, destinations, canary }) {
  const total = (field) => noise.steps.reduce((sum, step) => sum + step[field], 0);
  const step = span(noise.step_seconds * 1000);
  const decisions = Object.entries(noise.decisions).sort(([, a], [, b]) => b - a);
  return [
    h('h1', {}, 'The last 24 hours'),
    h('div', { class: 'figures' },
      figure(total('heard'), 'heard: each webhook, once per incident or signature'),
      figure(total('passed'), 'passed: opened, escalated or new at once'),
      figure(total('notifications'), 'notifications to all destinations')),
    h('div', { class: 'card' }, columns(noise.steps, 'heard', `Heard, per ${step}`), columns(noise.steps, 'notifications', `Notifications, per ${step}`)),
    h('div', { class: 'split' },
      section('Noisiest rules', rules(noise.rules)),
      h('div', {},
        section('Destinations', facts(destinations.map(destination))),
        decisions.length > 0 && section('Decisions', facts(decisions.map(([name, n]) => [name, number(n)]))),
        section('Canary', h('p', {}, canary
          ? `${canary.tripped ? 'Tripped' : 'Quiet'}: ${number(canary.suppressed)} suppressed and ${number(canary.passed)} passed in its window.`
          : 'Off: the configuration has no canary.')))),
  ];
}

export function show(main) {
  document.title = 'Noise · alertgate';
  onStats((stats) => render(main, draw(stats)));
}
