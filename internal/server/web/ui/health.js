// The banners above every view: whatever may keep a page from arriving.
import { address, call, repeat } from './api.js';
import { h, render } from './dom.js';
import { ago, clock, count, number } from './format.js';

const MAX_KEYS_NAMED = 3;
// A queue that is younger than this is ordinary pacing, unless it is long.
const BACKLOG_MS = 30000;
const BACKLOG_SIZE = 20;
const listeners = [];

// onStats has listener called with every answer of /api/v1/stats.
export const onStats = (listener) => listeners.push(listener);

const banner = (kind, headline, ...text) => h('p', { class: `banner ${kind}` }, h('strong', {}, headline), ' ', text);

// The server's errors begin with a class, such as "content:", that is meant for metrics.
const cause = (error) => h('code', {}, error?.replace(/^[a-z_]+: /, ''));

function delivery(d) {
  const waiting = `${count(d.waiting, 'incident')} waiting`;
  if (d.failing_since) return banner('bad', `${d.name} is failing.`, `Since ${clock(d.failing_since)}, with ${waiting}. `, cause(d.last_error));
  if (d.refusing_since) {
    return banner('bad', `${d.name} is refusing notifications.`,
      `Since ${clock(d.refusing_since)}. What it keeps refusing is given up, so check its key and settings. This ends when it accepts one. `, cause(d.last_refusal));
  }
  return (d.waiting >= BACKLOG_SIZE || Date.now() - new Date(d.waiting_since) > BACKLOG_MS)
    && banner('warn', `${d.name} has a backlog.`, `There ${d.waiting === 1 ? 'is' : 'are'} ${waiting} for delivery, the oldest since ${clock(d.waiting_since)}.`);
}

const polling = ({ name, polling: polls }) => polls?.error && banner('warn', `${name} cannot be polled.`,
  polls.failing_since && `Since ${clock(polls.failing_since)}. `, 'What people acknowledge or resolve in PagerDuty is not seen here. ', cause(polls.error));

const socket = ({ name, socket: down }) => down && banner('warn', `Buttons in ${name} may not work.`,
  `Since ${clock(down.failing_since)} this replica has had no Socket Mode connection to Slack. Messages do not need one. `, cause(down.error));

function warnings({ destinations, canary, incidents_with_losses: losses }) {
  return [
    destinations.map(delivery),
    destinations.map(polling),
    destinations.map(socket),
    canary?.tripped && banner('bad', 'The canary has tripped.',
      `${number(canary.suppressed)} suppressed against ${number(canary.passed)} passed, most from ${canary.noisiest.map((r) => r.rule).join(', ')}. `,
      h('a', { href: address('noise') }, 'See the noise')),
    losses > 0 && banner('warn', `${count(losses, 'incident')} with losses.`, 'A notification was given up, or something must be closed by hand. ',
      h('a', { href: address('', { show: 'losses' }) }, 'List them')),
  ];
}

function advice({ too_fine: tooFine, too_coarse: tooCoarse }) {
  return [
    tooFine.slice(0, MAX_KEYS_NAMED).map((key) =>
      banner('warn', `The fingerprint is too fine for ${key.rule}.`, `${count(key.fingerprints, 'new fingerprint')} in an hour`,
        key.field && [', differing most in ', h('code', {}, key.field)], '.')),
    tooFine.length > MAX_KEYS_NAMED && banner('warn', `It is too fine for ${count(tooFine.length - MAX_KEYS_NAMED, 'more rule')}.`),
    tooCoarse?.slice(0, MAX_KEYS_NAMED).map((key) =>
      banner('warn', `The fingerprint may be too coarse for ${key.rule}.`, 'Alerts of one incident differ in ', h('code', {}, key.label), '.')),
    tooCoarse?.length > MAX_KEYS_NAMED && banner('warn', `It may be too coarse in ${count(tooCoarse.length - MAX_KEYS_NAMED, 'more case')}.`),
  ];
}

function silentSources({ sources }) {
  const silent = (sources ?? []).filter((s) => s.state !== 'beating');
  const [first] = silent;
  const one = silent.length === 1;
  return first && banner('bad', `No heartbeat from ${one ? first.source : count(silent.length, 'source')}.`,
    one && first.last_beat && `The last came at ${clock(first.last_beat)}. `,
    one ? 'Its incidents do not close until it is back. ' : 'Their incidents do not close until they are back. ',
    h('a', { href: address('heartbeats') }, 'See what is held open'));
}

const unwatchedSources = ({ unwatched, max_sources: most }) => unwatched?.length > 0
  && banner('warn', `There are over ${number(most)} heartbeat sources.`,
    `Nobody is told if a further one stops, such as ${unwatched.slice(0, MAX_KEYS_NAMED).join(', ')}. Look for a label under `, h('code', {}, 'by'), ' whose value keeps changing.');

function outage(error, lastRead) {
  const age = lastRead && [' What is shown was read ', ago(lastRead), '.'];
  if (error.status === 503 && error.message.startsWith('a token file')) {
    return banner('bad', 'A token file cannot be read.', 'Nobody who uses that token is let in, which may include Alertmanager. The log names the file.', age);
  }
  if (error.status === 503) {
    return banner('bad', 'The store is not answering.', 'Incidents cannot be read or changed here until it is back. If it is Redis, new pages still go out.', age, ' ', h('code', {}, error.message));
  }
  if (error.status === 403) {
    return banner('bad', 'alertgate refuses this browser.', age, ' ', h('code', {}, error.message));
  }
  return banner('bad', error.status === 401 ? 'The token is not accepted. Reload to sign in.' : 'alertgate is not answering.', age, ' ', h('code', {}, error.message));
}

// compact leaves an incident's buttons on a phone's first screen.
function compact(banners) {
  const bad = (node) => node.classList.contains('bad');
  const [first, ...rest] = banners.flat(Infinity).filter(Boolean).sort((a, b) => bad(b) - bad(a));
  return [first, rest.length > 0 && h('details', {}, h('summary', {}, count(rest.length, 'more warning')), rest)];
}

export function watchHealth() {
  const target = document.getElementById('health');
  let lastRead;
  repeat(() => Promise.all([call('GET', 'stats'), call('GET', 'heartbeats')]).then(([stats, heartbeats]) => {
    lastRead = new Date().toISOString();
    render(document.getElementById('updated'), `Updated ${clock(lastRead)}`);
    const urgent = [silentSources(heartbeats), warnings(stats)];
    render(target, document.body.dataset.view === 'incident' ? compact(urgent) : [urgent, unwatchedSources(heartbeats), advice(stats)]);
    listeners.forEach((listener) => listener(stats));
  }, (error) => render(target, outage(error, lastRead))));
}
