// Searching and paging, for incidents and the registries. Both live in the address.
import { address, call, repeat } from './api.js';
import { h, render } from './dom.js';
import { clock, count } from './format.js';
import { empty, load } from './parts.js';

const PAGE_SIZE = 50;
// A list may read the whole store, so it rests for this many times as long as it took.
const REST_FACTOR = 5;

export function searchBox(label, placeholder, value, kept = {}) {
  return h('form', { role: 'search' },
    Object.entries(kept).map(([name, held]) => held && h('input', { type: 'hidden', name, value: held })),
    h('input', { type: 'search', name: 'q', value, placeholder, 'aria-label': label, autocapitalize: 'off', spellcheck: 'false' }));
}

// found says how many there are in all, and what of the search the server did not understand.
export const found = (text, warnings = []) =>
  h('p', { class: 'found', role: 'status' }, h('small', {}, text, warnings.map((warning) => ` Note: ${warning}.`)));

// returnToPlace scrolls back after Back. The browser tries that before the list is there.
function returnToPlace(target) {
  const key = `scroll ${location.href}`;
  const saved = sessionStorage.getItem(key);
  // Measured from the list, since the banners above it come and go.
  const top = () => target.getBoundingClientRect().top;
  if (saved && performance.getEntriesByType('navigation')[0]?.type !== 'navigate') window.scrollBy(0, top() - Number(saved));
  window.addEventListener('pagehide', () => sessionStorage.setItem(key, window.scrollY > 0 ? top() : ''));
}

// showList keeps one page of a list in target, and returns what reloads it.
export function showList(target, parameters, { view, path, query, key, draw, nothing }) {
  const { cursor: start, ...kept } = Object.fromEntries(parameters);
  const search = kept.q?.trim();
  const byRank = query?.sort === 'severity';
  let shown = false;
  let restUntil = 0;

  // The server bounds the work of a request, so a short page is not the end.
  const fetchPage = async () => {
    const rows = [];
    const began = Date.now();
    let cursor = start;
    let whole; // the reply that has the count
    do {
      const page = await call('GET', path, { query: { ...query, search, count: Boolean(search) && !whole, cursor, limit: PAGE_SIZE - rows.length } });
      rows.push(...page[key]);
      cursor = page.next;
      if (page.total !== undefined) whole = page;
      if (!shown && cursor && rows.length < PAGE_SIZE) render(target, rows.length > 0 && draw(rows), empty('Searching…'));
    } while (cursor && rows.length < PAGE_SIZE);
    restUntil = Date.now() + REST_FACTOR * (Date.now() - began);
    return [
      whole && found(`${whole.total_is_partial ? 'At least ' : ''}${count(whole.total, 'result')}.`, whole.warnings),
      rows.length > 0 ? draw(rows) : empty(search ? 'Nothing here matches this search.' : nothing),
      h('nav', { class: 'pager', 'aria-label': 'Pages' },
        start && h('a', { href: address(view, kept) }, byRank ? '← First' : '← Newest'),
        (search || restUntil > Date.now() + 5000) && h('small', {}, `Read at ${clock(began)}`),
        cursor && h('a', { href: address(view, { ...kept, cursor }), rel: 'next' }, byRank ? 'Next →' : 'Older →')),
    ];
  };
  const reload = () => load(target, () => fetchPage().catch((error) => {
    if (!shown) target.replaceChildren(); // or "Searching…" would stay
    throw error;
  }).then((nodes) => {
    if (!shown) requestAnimationFrame(() => returnToPlace(target));
    shown = true;
    return nodes;
  }));
  if (search) render(target, empty('Searching…'));
  repeat(() => Date.now() < restUntil || reload());
  return reload;
}
