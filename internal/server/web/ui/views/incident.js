import { call, incidentPath, repeat } from '../api.js';
import { h, render } from '../dom.js';
import { ago, localTimes, moment, number } from '../format.js';
import { badge, confirmed, facts, labels, load, outsideLink, problem, section, severity } from '../parts.js';
import { searchBox } from '../search.js';
import { conditions, keys, lanes, nextTimer, warnings } from './lanes.js';
import { members, silence } from './members.js';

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

const CHANNELS = { api: 'through the API', web: 'on this page', slack: 'in Slack', pagerduty: 'in PagerDuty' };

// answers take one tap, with no question, since each can be undone.
function answers({ state, acknowledged }, answer) {
  const button = (verb, text, body) => h('button', { id: verb, class: verb === 'acknowledge' && 'primary', onclick: () => answer(verb, body) }, text);
  return [
    state !== 'closed' && !acknowledged && button('acknowledge', 'Acknowledge'),
    state !== 'closed' && !acknowledged?.snoozed && button('snooze', 'Snooze 1h', { for: '1h' }),
    acknowledged && button('unacknowledge', acknowledged.snoozed ? 'End snooze' : 'Unacknowledge'),
  ];
}

const answered = ({ by, via, at, until, snoozed }) =>
  h('span', { id: 'answered' }, snoozed ? 'Snoozed' : 'Acknowledged', by && [' by ', h('bdi', {}, by)],
    ` ${CHANNELS[via] ?? via} `, ago(at), snoozed ? ', until ' : ', until it closes or ', moment(until), '.');

const silenced = (incident) =>
  h('p', { class: 'banner next', id: 'silenced' }, incident.muted ? 'Silenced ' : 'Partly silenced ', silence(incident.silence));

function where({ fields, rule, places, more_places: more }) {
  const scope = Object.entries(fields).filter(([, value]) => value !== '' && value !== rule);
  return (scope.length > 0 || places) && h('span', { class: 'line' },
    scope.length > 0 && labels(Object.fromEntries(scope)),
    places && h('span', {}, places.map((place, i) => [i > 0 && ', ', h('bdi', {}, place)]), more && ` and ${number(more)} more`));
}

// heading is a phone's first screen: what, where, since when, who is on it, and the runbook.
function heading(incident, button, answer) {
  const { state, acknowledged, since } = incident;
  const lead = incident.storm ? undefined : incident.members[0] ?? incident.cleared[0];
  const links = [outsideLink(incident.runbook_url, 'Runbook'), outsideLink(lead?.generator_url, 'Source')].filter(Boolean);
  return h('div', { class: 'heading' },
    h('div', {},
      h('div', { class: 'line' }, h('h1', {}, incident.rule || incident.fingerprint), severity(incident.severity, incident.muted), badge(state), conditions(incident), incident.tags?.map(badge)),
      incident.headline && h('p', {}, incident.headline),
      facts([
        ['Where', where(incident)],
        [state === 'closed' ? 'Began' : 'Since', [moment(since), ', ', ago(since)]],
        ['On it', acknowledged ? answered(acknowledged) : state !== 'closed' && 'Nobody has acknowledged it here.'],
        ['Links', links.length > 0 && h('span', { class: 'line' }, links)],
      ])),
    h('div', { class: 'actions' }, answers(incident, answer), state !== 'closed' && Object.keys(ACTIONS).map(button)));
}

// losses shows the latest of each sort, since a refused page is tried again and again.
function losses({ losses: all, state }, button, dismiss) {
  const latest = new Map(all.map((loss) => [`${loss.destination} ${loss.advice}`, loss]));
  return h('div', { class: 'banner warn', id: 'losses' },
    [...latest.values()].map(({ reason, advice, at }) => h('p', {}, h('strong', {}, reason), ' ', h('small', {}, ago(at)), h('br'), advice)),
    h('div', { class: 'actions' },
      state === 'closed' && all.some(({ detail }) => detail.startsWith('close: ')) && button('resend'),
      h('button', { id: 'dismiss', onclick: () => dismiss(all.at(-1).at) }, 'Dismiss')));
}

const record = (incident) => h('div', { class: 'split record' },
  h('div', {}, section('Lanes', lanes(incident))),
  section('Timeline', h('ol', { class: 'timeline', reversed: true, tabindex: 0, 'aria-label': 'Timeline, the latest first' }, incident.timeline.toReversed().map(entry))),
  h('div', {}, section('Details', facts([
    [incident.storm ? 'Incidents' : 'Firing', number(incident.firing) + (incident.overflow ? ', and more that are not tracked' : '')],
    ['Last heard', ago(incident.last_heard)],
    ['First seen', ago(incident.first_seen)],
    ['Fingerprint', h('code', {}, incident.fingerprint)],
    ...keys(incident),
  ]))));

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
  const failure = h('div');
  const bottom = h('section');
  main.append(failure, top, memberSection, bottom);

  const change = (more) => {
    Object.assign(query, more);
    reload();
  };
  search.onsubmit = (event) => {
    event.preventDefault();
    change({ search: search.elements.q.value });
  };
  const post = (verb, body) => call('POST', `${path}/${verb}`, { query, body: { ...body, via: 'web' } }).then(reload);
  const report = (request) => request.then(() => render(failure), (error) => render(failure, problem(error)));
  const answer = (verb, body) => report(post(verb, body));
  const dismiss = (until) => report(call('DELETE', `${path}/losses`, { query: { ...query, until } }).then(reload));
  const button = (name) => h('button', {
    id: name,
    onclick: () => confirmed({ ...ACTIONS[name], act: () => post(name) }),
  }, ACTIONS[name].verb);

  // A slow refresh must not undo a search or an action that came after it.
  let latest;
  async function read() {
    const request = call('GET', path, { query });
    latest = request;
    const incident = await request;
    return request === latest ? incident : latest;
  }

  const reload = () => load(top, async () => {
    const incident = await read();
    const showMore = query.max_members < MEMBERS_AT_MOST && (() => change({ max_members: MEMBERS_AT_MOST }));
    document.title = `${incident.rule} · ${incident.state} · alertgate`;
    memberSection.hidden = false;
    await load(memberList, () => members(incident, showMore));
    render(bottom, record(incident));
    const next = nextTimer(incident);
    return [
      heading(incident, button, answer),
      h('div', {}, warnings(incident)),
      h('div', {}, incident.losses.length > 0 && losses(incident, button, dismiss)),
      h('div', {}, next && h('p', { class: 'next' }, next), incident.silence && silenced(incident)),
    ];
  });
  repeat(reload);
}
