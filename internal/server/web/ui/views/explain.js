import { call } from '../api.js';
import { h, render } from '../dom.js';
import { ago, localTimes } from '../format.js';
import { badge, empty, facts, incidentLink, labels, outsideLink, problem, section, severity } from '../parts.js';

const fields = (list) => labels(Object.fromEntries((list ?? []).map(({ name, value }) => [name, value])));

// flat spells a section's keys as spread.factor.
const flat = (policy) => Object.fromEntries(Object.entries(policy).flatMap(([name, value]) =>
  (typeof value === 'object' ? Object.entries(value).map(([key, inner]) => [`${name}.${key}`, String(inner)]) : [[name, value]])));

const route = ({ path, matchers, min_severity: least, receivers, destinations, policy }) => h('div', { class: 'card' },
  h('b', {}, path),
  facts([
    ['Matchers', matchers && h('code', {}, matchers)],
    ['From severity', least],
    ['Receivers', receivers?.join(', ')],
    ['Destinations', destinations?.join(', ') || 'none: it is discarded'],
    ['Policy', labels(flat(policy))],
  ]));

const override = ({ destination, paths, policy }) => h('div', { class: 'card' },
  h('b', {}, `At ${destination}`), facts([['Changed by', paths.join(', ')], ['Policy', labels(flat(policy))]]));

const message = (n) => h('div', { class: 'card' },
  h('p', { class: 'line' }, h('b', {}, n.destination), badge(n.kind), severity(n.severity)),
  h('p', {}, n.title), h('pre', {}, n.text),
  h('div', { class: 'line' }, n.links?.map(({ url, label }) => outsideLink(url, label))));

function sighting(event) {
  const verdict = event.first ? 'the first of its signature' : event.first_seen && ['a repeat, first seen ', ago(event.first_seen)];
  return [`First seen: ${event.kind}`, h('span', { class: 'line' }, fields(event.fields), verdict)];
}

function nothingSent(e) {
  if (!e.decision) return 'What would be sent is not known.';
  if (e.folded) return 'Nothing would be sent for it alone now.';
  return e.on_journal ? 'This replica would send nothing new, for the reasons above.' : 'Nothing would be sent now.';
}

const verdict = (e) => (e.muted && 'muted') || (e.folded && e.notifications.length === 0 && 'folded') || e.decision;

function answer(e) {
  return [
    h('div', { class: 'next' },
      h('p', { class: 'line' }, h('b', {}, 'If it fired now'), e.decision && badge(verdict(e))),
      e.reasons?.map((reason) => h('div', {}, localTimes(reason)))),
    section('Identity', h('div', { class: 'card' }, facts([
      ['Labels read', labels(e.labels)],
      ['Fields', fields(e.fields)],
      ['Hashed', h('code', {}, e.hashed)],
      ['Fingerprint', [h('code', {}, e.fingerprint), e.fingerprint_reason && ` ${e.fingerprint_reason}`]],
      ['Incident', e.state && incidentLink(e.fingerprint, `${e.state} now`)],
      ['Severity', [severity(e.severity), ' ', h('small', {}, e.severity_reason)]],
      ['Dropped as', e.drop && [badge(e.drop.tag), ' ', h('code', {}, e.drop.matchers)]],
      ...(e.first_seen ?? []).map(sighting),
    ]))),
    e.routes?.length > 0 && section('Routes', e.routes.map(route)),
    e.overrides && section('Overrides', e.overrides.map(override)),
    section('Notifications', e.notifications?.length > 0 ? e.notifications.map(message) : empty(nothingSent(e))),
  ];
}

const area = (name, text, rows, placeholder) => [
  h('label', { for: name }, text),
  h('textarea', { id: name, rows, placeholder, autocapitalize: 'off', spellcheck: 'false' }),
];

export function show(main) {
  const result = h('div', { id: 'result', 'aria-live': 'polite' });
  const onsubmit = async (event) => {
    event.preventDefault();
    const read = (name) => event.target.elements[name].value;
    try {
      const body = { text: read('labels'), annotations_text: read('annotations'), receiver: read('receiver').trim() };
      render(result, answer(await call('POST', 'explain', { body })));
    } catch (error) {
      render(result, problem(error));
    }
  };
  document.title = 'Explain · alertgate';
  main.append(h('h1', {}, 'Explain an alert'),
    h('p', { class: 'about' }, 'What would happen if it fired now, and why. Nothing is sent or changed. A silence is seen only in an alert pasted from Alertmanager’s API, or in one that fires here already.'),
    h('div', { class: 'explain' },
      h('form', { onsubmit },
        area('labels', 'Labels, or an alert as JSON', 7, 'alertname=DiskFull\nseverity=critical\nservice=checkout'),
        area('annotations', 'Annotations (optional)', 3, 'summary=The disk is 97% full'),
        area('receiver', 'Alertmanager receivers, one a line (optional)', 2, 'team-db'),
        h('button', { class: 'primary' }, 'Explain')),
      result));
}
