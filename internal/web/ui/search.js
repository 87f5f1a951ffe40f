// Searching and paging, for incidents and the registries. Both live in the address.
import { address, call, repeat } from './api.js';
import { h, render } from './dom.js';
import { empty, load } from './parts.js';

const PAGE_SIZE = 50;
const MATCHER = /(?<=^|[\s{,])([a-zA-Z_][\w.:-]*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|[^\s,}]*)[\s,}]*/g;

// parseSearch splits what was typed into the API's matchers and its plain words.
function parseSearch(text) {
  const filter = [];
  const rest = text.replace(MATCHER, (_, name, operator, value) => {
    filter.push(name + operator + (value.startsWith('"') ? value : JSON.stringify(value)));
    return ' ';
  });
  return { filter, q: rest.replace(/(^|\s)\{\s|"/g, ' ').trim() };
}

export function searchBox(label, placeholder, value, kept = {}) {
  return h('form', { role: 'search' },
    Object.entries(kept).map(([name, held]) => held && h('input', { type: 'hidden', name, value: held })),
    h('input', { type: 'search', name: 'q', value, placeholder, 'aria-label': label, autocapitalize: 'off', spellcheck: 'false' }));
}

// showList keeps one page of a list in target, and returns what reloads it.
export function showList(target, parameters, { view, path, query, key, draw, nothing }) {
  const { cursor: start, ...kept } = Object.fromEntries(parameters);
  const search = kept.q?.trim();
  let complete = false;

  // The server bounds the work of a request, so a short page is not the end.
  const fetchPage = async () => {
    const rows = [];
    let cursor = start;
    do {
      if (search) render(target, rows.length > 0 && draw(rows), empty('Searching…'));
      const page = await call('GET', path, { query: { ...query, ...parseSearch(search ?? ''), cursor, limit: PAGE_SIZE - rows.length } });
      rows.push(...page[key]);
      cursor = page.next;
    } while (cursor && rows.length < PAGE_SIZE);
    complete = true;
    return [
      rows.length > 0 ? draw(rows) : empty(search ? 'Nothing here matches this search.' : nothing),
      h('nav', { class: 'pager', 'aria-label': 'Pages' },
        start && h('a', { href: address(view, kept) }, '← Newest'),
        cursor && h('a', { href: address(view, { ...kept, cursor }), rel: 'next' }, 'Older →')),
    ];
  };
  const reload = () => load(target, fetchPage);
  // A search may read the whole store, so it is not run again once it has finished.
  repeat(() => (search && complete) || reload());
  return reload;
}
