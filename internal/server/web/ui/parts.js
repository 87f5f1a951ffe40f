// Pieces that several views use.
import { address, incidentPath } from './api.js';
import { h, render } from './dom.js';
import { number } from './format.js';

export const severity = (level, muted) => level && h('span', { class: 'severity', 'data-level': muted ? undefined : level }, level);
export const badge = (word) => h('span', { class: 'badge', 'data-word': word }, word.replaceAll('_', ' '));
export const empty = (...text) => h('p', { class: 'empty' }, text);
export const problem = (error) => h('p', { class: 'banner bad', role: 'alert' }, error.message);
export const section = (title, ...body) => h('section', {}, h('h2', {}, title), body);
export const incidentLink = (fingerprint, text) => h('a', { href: address(incidentPath(fingerprint)) }, text);

export function labels(set) {
  const pairs = Object.entries(set ?? {}).filter(([, value]) => value !== '');
  return h('span', { class: 'labels' }, pairs.map(([name, value]) => h('span', {}, h('i', {}, `${name}=`), h('bdi', {}, value))));
}

// outsideLink returns nothing unless url, which came with an alert, is http or https.
export function outsideLink(url, text) {
  return /^https?:\/\//i.test(url ?? '') && h('a', { href: url, rel: 'noopener noreferrer', target: '_blank' }, text);
}

// table takes each column as [heading, cell of a row, class].
export function table(columns, rows, keyOf) {
  return h('table', {},
    h('thead', {}, h('tr', {}, columns.map(([heading, , kind]) => h('th', { scope: 'col', class: kind }, heading)))),
    h('tbody', {}, rows.map((row) =>
      h('tr', { 'data-key': keyOf?.(row) }, columns.map(([heading, cell, kind]) => h('td', { class: kind, 'data-heading': heading }, cell(row)))))));
}

export const facts = (pairs) =>
  h('dl', {}, pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

export const tab = (text, size, href, current) =>
  h('a', { href, 'aria-current': current && 'true' }, text, size !== undefined && h('small', {}, number(size)));

// load fills target with what draw returns. After a failure, what was there stays, dimmed.
export async function load(target, draw) {
  try {
    render(target, await draw());
    target.classList.remove('stale');
  } catch (error) {
    const lasting = error.status < 500;
    if (lasting || !target.hasChildNodes()) render(target, lasting ? problem(error) : empty('This cannot be read just now. Trying again…'));
    else target.classList.add('stale');
  }
}

// confirmed asks before it acts. A failure is shown in the dialog, which stays open.
export function confirmed({ question, consequence, verb, act }) {
  const failure = h('div');
  const proceed = async ({ target: button }) => {
    button.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      render(failure, problem(error));
      button.disabled = false;
    }
  };
  const dialog = h('dialog', { 'aria-label': question, onclose: () => dialog.remove() },
    h('h2', {}, question), h('p', {}, consequence), failure,
    h('div', { class: 'actions' },
      h('button', { onclick: () => dialog.close() }, 'Cancel'),
      h('button', { class: 'primary', onclick: proceed }, verb)));
  document.body.append(dialog);
  dialog.showModal();
}
