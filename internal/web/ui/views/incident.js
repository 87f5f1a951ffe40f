import { call, incidentPath, repeat } from '../api.js';
import { h } from '../dom.js';
import { ago, localTimes, moment, number } from '../format.js';
import { badge, confirmed, facts, labels, load, outsideLink, section, severity } from '../parts.js';
import { searchBox } from '../search.js';
import { conditions, lanes, nextTimer } from './lanes.js';
import { members } from './members.js';

const MEMBERS_AT_FIRST = 20;
const MEMBERS_AT_MOST = 500;

const ACTIONS = {
  resend: {
    verb: 'Resend',
    question: 'Send this incident again?',
    consequence: 'Every destination where it is open or held is notified now, whatever its cooldown. This may page someone.',
  },
  close: {
    verb: 'Close',
    question: 'Close this incident?',
    consequence: 'It is closed at every destination. This is not a silence: an alert that still fires comes back after its next repeat.',
  },
};

function heading(incident, button) {
  const lead = incident.storm ? undefined : incident.members[0] ?? incident.cleared[0];
  return h('div', { class: 'heading' },
    h('div', {},
      h('div', { class: 'line' }, h('h1', {}, incident.rule || incident.fingerprint), severity(incident.severity), badge(incident.state), conditions(incident), incident.tags?.map(badge)),
      incident.summary && h('p', {}, incident.summary),
      h('div', { class: 'line' }, labels(incident.fields), outsideLink(lead?.annotations?.runbook_url, 'Runbook'), outsideLink(lead?.generator_url, 'Source'))),
    incident.state !== 'closed' && h('div', { class: 'actions' }, Object.keys(ACTIONS).map(button)));
}

const loss = ({ kind, destination, key, detail, at }) =>
  h('p', { class: 'banner warn' },
    h('strong', {}, kind === 'orphaned' ? `Close by hand at ${destination}.` : `A notification to ${destination} was given up.`),
    ' ', detail, ' ', h('code', {}, key), ' ', ago(at));

const entry = ({ at, event, reason, count, last }) =>
  h('li', { 'data-word': event }, moment(at), badge(event),
    h('span', {}, localTimes(reason), count > 1 && h('small', {}, ` ${number(count)} times, the last at `, moment(last))));

export function show(main) {
  const path = incidentPath(location.pathname.split('/').pop().replace(/%3a/i, ':'));
  const query = { max_members: MEMBERS_AT_FIRST };
  const top = h('div');
  const memberList = h('div', { id: 'members' });
  const search = searchBox('Search the members', 'Search the members');
  const memberSection = h('section', { hidden: true }, h('div', { class: 'toolbar' }, h('h2', {}, 'Members'), search), memberList);
  main.append(top, memberSection);

  const change = (more) => {
    Object.assign(query, more);
    reload();
  };
  search.onsubmit = (event) => {
    event.preventDefault();
    change({ q: search.elements.q.value });
  };
  const button = (name) => h('button', {
    id: name,
    onclick: () => confirmed({ ...ACTIONS[name], act: () => call('POST', `${path}/${name}`, { query }).then(reload) }),
  }, ACTIONS[name].verb);

  const reload = () => load(top, async () => {
    const incident = await call('GET', path, { query });
    const showMore = query.max_members < MEMBERS_AT_MOST && (() => change({ max_members: MEMBERS_AT_MOST }));
    document.title = `${incident.rule} · ${incident.state} · alertgate`;
    memberSection.hidden = false;
    await load(memberList, () => members(incident, showMore));
    return [
      heading(incident, button),
      h('p', { class: 'next' }, nextTimer(incident)),
      h('div', {}, incident.losses.map(loss)),
      h('div', { class: 'split' },
        section('Timeline', h('ol', { class: 'timeline', reversed: true, tabindex: 0, 'aria-label': 'Timeline, the latest first' }, incident.timeline.toReversed().map(entry))),
        h('div', {},
          section('Lanes', lanes(incident)),
          section('Incident', facts([
            [incident.storm ? 'Incidents' : 'Firing', number(incident.firing) + (incident.overflow ? ', and more that are not tracked' : '')],
            ['Began', ago(incident.since)],
            ['Last heard', ago(incident.last_heard)],
            ['First seen', ago(incident.first_seen)],
            ['Fingerprint', h('code', {}, incident.fingerprint)],
          ])))),
    ];
  });
  repeat(reload);
}
