// An incident's earlier episodes, and the note for whoever is paged next.
import { mayRespond } from '../access.js';
import { h, render } from '../dom.js';
import { ago, moment, span } from '../format.js';
import { problem, table } from '../parts.js';

const KEPT = 20;
const ENDINGS = { expired: 'Expired', closed_by_hand: 'Closed by hand' };

const COLUMNS = [
  ['Began', ({ since }) => moment(since), 'tight'],
  ['Ended', ({ since, cleared_at: end, ending }) => `${ENDINGS[ending] ?? 'Cleared'} after ${span(new Date(end) - new Date(since))}`, 'tight'],
  ['Own pages', ({ pages }) => String(pages), 'number'],
  ['Answer', ({ acknowledged_by: by }) => by && ['Acknowledged by ', h('bdi', {}, by)], 'answer'],
  ['Note', ({ note, note_by: by }) => note && [h('bdi', {}, note), by && h('small', {}, ' by ', h('bdi', {}, by))], 'note'],
];

// recap is what the opening said of earlier episodes, with the latest note.
export const recap = ({ history, note }) => h('div', { id: 'recap' }, (history || note) && h('p', { class: 'next' },
  history, history && note && h('br'),
  note && [h('b', {}, 'Note', note.by && [' by ', h('bdi', {}, note.by)]), ', ', ago(note.at), ': ', h('bdi', {}, note.text)]));

// The form is made once, so that a refresh leaves what is being typed.
function noteForm(save) {
  const text = h('input', { name: 'text', required: true, autocomplete: 'off', placeholder: 'A note for whoever is paged next', 'aria-label': 'A note for whoever is paged next' });
  const button = h('button', { id: 'save-note' }, 'Save note');
  const result = h('div', { id: 'note-result', role: 'status' });
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      await save({ text: text.value });
      text.value = '';
      render(result, h('small', {}, 'Saved.'));
    } catch (error) {
      render(result, problem({ message: `Could not save the note: ${error.message}` }));
    }
    button.disabled = false;
  }
  return [h('form', { id: 'note', onsubmit }, text, button), result];
}

// episodeSection returns the section, and the function that brings it up to date.
export function episodeSection(save) {
  const list = h('div', { id: 'episodes' });
  const node = h('section', { hidden: true }, h('h2', {}, 'Episodes'), mayRespond && noteForm(save), list);
  const update = ({ storm, episodes }) => {
    node.hidden = Boolean(storm);
    render(list, episodes.length > 0
      ? [table(COLUMNS, episodes), episodes.length === KEPT && h('small', {}, `Only the last ${KEPT} are listed.`)]
      : h('small', {}, 'No ended episode is on record.'));
  };
  return { node, update };
}
