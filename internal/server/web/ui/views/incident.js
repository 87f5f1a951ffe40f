import { mayAdminister, mayRespond, nameField, needsAdmin, readOnly, typedName } from '../access.js';
import { address, call, incidentPath, repeat } from '../api.js';
import { h, render } from '../dom.js';
import { ago, count, moment, number } from '../format.js';
import { badge, confirmed, facts, labels, load, outsideLink, problem, section, severity } from '../parts.js';
import { found, searchBox } from '../search.js';
import { answerButtons, onIt } from './answers.js';
import { episodeSection, recap } from './episodes.js';
import { conditions, keys, lanes, nextTimer, pagedAgain, warnings } from './lanes.js';
import { members, silence } from './members.js';
import { cause, overview, survivors } from './storm.js';
import { timeline } from './timeline.js';

const MEMBERS_AT_FIRST = 20;
const MEMBERS_AT_MOST = 500;
const FAILURE_SHOWN_MS = 10000;

const ACTIONS = {
  resend: {
    verb: 'Resend',
    question: 'Send this incident again?',
    consequence: 'Every destination where it is open or held is notified now, whatever its cooldown. This may page someone.',
  },
  close: {
    verb: 'Close',
    question: 'Close this incident?',
  },
};

const silenced = (incident) =>
  h('p', { class: 'banner next', id: 'silenced' }, incident.muted ? 'Silenced ' : 'Partly silenced ', silence(incident.silence));

function where({ fields, rule, storm, places, more_places: more }) {
  const scope = Object.entries(fields).filter(([, value]) => value !== '' && value !== rule);
  return (scope.length > 0 || places) && h('span', { class: 'line' },
    scope.length > 0 && labels(Object.fromEntries(scope)),
    places && h('span', {}, places.map((place, i) => [i > 0 && (storm ? '; ' : ', '), h('bdi', {}, place)]), more && ` and ${number(more)} more`));
}

// heading is a phone's first screen: what, where, since when, and the runbook. Nothing
// above the buttons changes with an answer, so that they stay under the finger.
function heading(incident, buttons) {
  const { state, whole_storm: whole } = incident;
  const { since, headline } = whole ?? incident;
  const links = [outsideLink(incident.runbook_url, 'Runbook'), outsideLink(incident.generator_url, 'Source')].filter(Boolean);
  return h('div', { class: 'heading' },
    h('div', {},
      h('div', { class: 'line' }, h('h1', {}, incident.rule || incident.fingerprint), severity(incident.severity, incident.muted), badge(state), conditions({ ...incident, acknowledged: undefined }), incident.tags?.map(badge)),
      headline && h('p', {}, headline),
      facts([
        ['Probably', whole?.causes && cause(whole)],
        ['Where', where(incident)],
        [state === 'closed' ? 'Began' : 'Since', [moment(since), ', ', ago(since)]],
        ['Links', links.length > 0 && h('span', { class: 'line' }, links)],
        ['This page', whole && h('span', { id: 'acts-on' }, 'The state and the buttons are those of the page at ', h('b', {}, incident.lanes[0]?.destination ?? 'a removed destination'), '.')],
      ])),
    h('div', { class: 'actions' }, buttons));
}

// losses shows the latest of each sort, since a refused page is tried again and again.
function losses({ losses: all, state }, button, dismiss) {
  const latest = new Map(all.map((loss) => [`${loss.destination} ${loss.advice}`, loss]));
  return h('div', { class: 'banner warn', id: 'losses' },
    [...latest.values()].map(({ reason, advice, at }) => h('p', {}, h('strong', {}, reason), ' ', h('small', {}, ago(at)), h('br'), advice)),
    h('div', { class: 'actions' },
      mayRespond && state === 'closed' && all.some(({ detail }) => detail.startsWith('close: ')) && button('resend'),
      mayAdminister ? h('button', { id: 'dismiss', onclick: () => dismiss(all.at(-1).at) }, 'Dismiss') : needsAdmin('Dismissing this')));
}

const record = (incident) => h('div', { class: 'split record' },
  h('div', {}, section(incident.storm ? 'This page' : 'Lanes', lanes(incident))),
  section('Timeline', timeline(incident)),
  h('div', {}, section('Details', facts([
    [incident.storm ? 'Firing in this page' : 'Firing', number(incident.firing) + (incident.overflow ? ', and more that are not tracked' : '')],
    ['Last heard', ago(incident.last_heard)],
    ['First seen', ago(incident.first_seen)],
    ['Fingerprint', h('code', {}, incident.fingerprint)],
    ...keys(incident),
  ]))));

export function show(main, parameters) {
  const path = incidentPath(location.pathname.split('/').pop().replace(/%3a/i, ':'));
  const query = { max_members: MEMBERS_AT_FIRST, whole_storms: true, search: parameters.get('q') };
  const top = h('div');
  const memberList = h('div', { id: 'members' });
  const search = searchBox('Search the members', 'Search the members', query.search);
  const memberSection = h('section', { hidden: true }, h('div', { class: 'toolbar' }, h('h2', {}, 'Members'), search), memberList);
  const bottom = h('section');
  const stormSection = h('section', { id: 'storm' });
  const episodes = episodeSection((note) => post('note', note));
  main.append(top, stormSection, memberSection, bottom, episodes.node);

  let mistyped; // why the search of the members was refused
  const change = (more) => {
    Object.assign(query, more);
    reload();
  };
  search.onsubmit = (event) => {
    event.preventDefault();
    const q = search.elements.q.value.trim();
    history.replaceState(null, '', address(path, { q }));
    mistyped = undefined;
    change({ search: q });
  };

  let shown; // the incident as it is on the screen
  let underWay; // the verb of a tap that has yet to be answered
  let failure;
  const post = (verb, body) => call('POST', `${path}/${verb}`, { query: { max_members: '0' }, body: { ...body, by: typedName(), via: 'web' } }).finally(reload);
  async function tap(verb, what, request) {
    if (underWay) return;
    [underWay, failure] = [verb, undefined];
    render(top, summary(shown));
    try {
      await request();
    } catch (error) {
      failure = { message: `Could not ${what}: ${error.message}`, until: Date.now() + FAILURE_SHOWN_MS };
    }
    underWay = undefined;
    render(top, summary(shown));
  }
  const answer = (verb, what, body) => tap(verb, what, () => post(verb, { ...body, severity: shown.severity }));
  const dismiss = (until) => tap('dismiss', 'dismiss this', () => call('DELETE', `${path}/losses`, { query: { max_members: '0', until } }).then(reload));
  const button = (name) => h('button', {
    id: name,
    disabled: Boolean(underWay),
    onclick: () => {
      const { closing, severity: seen } = shown;
      confirmed({ consequence: closing, ...ACTIONS[name], act: () => post(name, { severity: seen }) });
    },
  }, ACTIONS[name].verb);

  function summary(incident) {
    const next = nextTimer(incident);
    return [
      heading(incident, mayRespond && [answerButtons(incident, underWay, answer), incident.state !== 'closed' && Object.keys(ACTIONS).map(button)]),
      !mayRespond && readOnly(),
      h('div', { id: 'failure' }, failure?.until > Date.now() && problem(failure)),
      h('div', {}, pagedAgain(incident), survivors(incident)),
      nameField(),
      onIt(incident),
      recap(incident),
      h('div', {}, warnings(incident)),
      h('div', {}, incident.losses.length > 0 && losses(incident, button, dismiss)),
      h('div', {}, next && h('p', { class: 'next' }, next), incident.silence && silenced(incident)),
    ];
  }

  // A slow refresh must not undo a search or an action that came after it.
  let latest;
  async function read() {
    const asked = query.search;
    const request = call('GET', path, { query }).catch((error) => {
      if (error.status !== 400 || !asked) throw error;
      if (query.search === asked) [mistyped, query.search] = [error, undefined];
      return call('GET', path, { query });
    });
    latest = request;
    const incident = await request;
    return request === latest ? incident : latest;
  }

  const reload = () => load(top, async () => {
    const incident = await read();
    const showMore = query.max_members < MEMBERS_AT_MOST && (() => change({ max_members: MEMBERS_AT_MOST }));
    document.title = `${incident.rule} · ${incident.state} · alertgate`;
    memberSection.hidden = false;
    stormSection.hidden = !incident.whole_storm;
    render(stormSection, incident.whole_storm && overview(incident));
    await load(memberList, () => (mistyped ? problem(mistyped) : [
      query.search && found(`${count(incident.members.length + incident.cleared.length + (incident.omitted ?? 0), 'result')}.`, incident.warnings),
      members(incident, showMore),
    ]));
    episodes.update(incident);
    render(bottom, record(incident));
    shown = incident;
    return summary(incident);
  });
  repeat(reload);
}
