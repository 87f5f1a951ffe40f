// Who is on an incident, and the buttons that say so.
import { h } from '../dom.js';
import { ago, moment } from '../format.js';

const CHANNELS = { api: 'through the API', web: 'on this page', slack: 'in Slack', pagerduty: 'in PagerDuty' };

// answerButtons take one tap each, since each can be undone. They keep their places and
// their labels, so that a second tap lands on the same button, which no longer takes it.
export function answerButtons({ state, lanes, acknowledged }, underWay, answer) {
  const live = lanes.filter((lane) => lane.state !== 'closed');
  const button = (verb, label, what, done, body) => h('button', {
    id: verb,
    class: verb === 'acknowledge' && !done && 'primary',
    disabled: Boolean(underWay) || done || (state === 'closed' && verb !== 'unacknowledge'),
    'aria-busy': underWay === verb && 'true',
    'data-done': done && live.length > 0 && verb !== 'unacknowledge' && 'true',
    onclick: () => answer(verb, what, body),
  }, label);
  return (state !== 'closed' || acknowledged) && [
    button('acknowledge', 'Acknowledge', 'acknowledge it', live.every((lane) => lane.acknowledged)),
    button('snooze', 'Snooze 1h', 'snooze it', live.every((lane) => lane.acknowledged?.snoozed), { for: '1h' }),
    button('unacknowledge', 'Take back', 'take that back', !acknowledged),
  ];
}

export const answered = ({ by, via, at, until, snoozed }) => [
  snoozed ? 'Snoozed' : 'Acknowledged', by && [' by ', h('bdi', {}, by)],
  ` ${CHANNELS[via] ?? via} `, ago(at), snoozed ? ', until ' : ', until it closes or ', moment(until), '.',
];

// onIt has a line for each answer in force, and one for the destinations that have none.
export function onIt({ state, lanes, acknowledged }) {
  const answers = new Map(lanes.filter((lane) => lane.acknowledged).map((lane) => [lane.acknowledged.at, lane.acknowledged]));
  return h('div', { class: 'on-it' },
    acknowledged && h('div', { id: 'answered' }, [...answers.values()].map((answer) => h('p', {}, answered(answer), ` That covers ${answer.covers.join(', ')}.`))),
    acknowledged?.not_covered && h('p', { class: 'banner warn', id: 'unanswered' }, `Nobody has answered for ${acknowledged.not_covered.join(', ')}.`),
    !acknowledged && state !== 'closed' && h('p', {}, 'Nobody has acknowledged it here.'));
}
