import { h } from '../dom.js';
import { ago, moment, number } from '../format.js';
import { badge, empty, facts, incidentLink, labels, outsideLink, severity, table } from '../parts.js';

export const silence = ({ by, until, comment }) => [by && ['by ', h('bdi', {}, by), ' '], 'until ', moment(until), comment && [': ', h('bdi', {}, comment)]];

function describe(member, shared) {
  const own = Object.entries(member.labels).filter(([name]) => !Object.hasOwn(shared, name));
  const notes = Object.entries(member.annotations ?? {}).map(([name, text]) => [name, outsideLink(text, text) || text]);
  return h('details', {},
    h('summary', {}, labels(own.length > 0 ? Object.fromEntries(own) : member.labels)),
    facts([...notes, ['Silenced', member.silence && silence(member.silence)], ['Source', outsideLink(member.generator_url, member.generator_url)], ['Ended', member.ends_at && ago(member.ends_at)], ['Last heard', ago(member.last_heard)]]));
}

export function status({ incident, ends_at: ended, muted }) {
  if (ended) return incident ? 'closed' : 'cleared';
  return (incident?.recovering && 'recovering') || (muted && 'muted') || 'firing';
}

const folded = ({ incident }) => h('span', { class: 'line' },
  h('b', {}, incidentLink(incident.fingerprint, incident.rule || incident.fingerprint)), (incident.left || incident.alone) && badge('on its own'));

export function members(incident, showMore) {
  const all = [...incident.members, ...incident.cleared];
  if (all.length === 0) return empty('No members to show.');
  // These are said once, so that each row shows what sets it apart.
  const shared = (all.length + (incident.omitted ?? 0) > 1 && incident.shared_labels) || {};
  return [
    h('div', { class: 'line shared' }, Object.keys(shared).length > 0 && [h('small', {}, 'All of these have'), labels(shared)]),
    table([
      ['Severity', (m) => severity(m.severity, m.muted), 'tight'],
      ['State', (m) => badge(status(m)), 'tight'],
      ...(incident.storm ? [['Incident', (m) => m.incident && folded(m), 'rule']] : []),
      ['Labels', (m) => describe(m, shared), 'main'],
      ['Since', (m) => ago(m.starts_at), 'number'],
    ], all, (m) => m.incident?.fingerprint ?? JSON.stringify(m.labels)),
    incident.omitted > 0 && h('p', { class: 'pager' },
      h('small', {}, `${number(all.length)} of ${number(all.length + incident.omitted)} shown. Search to find any other.`),
      showMore && h('button', { onclick: showMore }, 'Show more')),
  ];
}
