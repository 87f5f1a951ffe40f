// What the caller may do. The server writes it into the page, and checks each request too.
import { h } from './dom.js';

export const mayRespond = document.body.dataset.mayRespond === 'true';
export const mayAdminister = document.body.dataset.mayAdminister === 'true';

// withheld stands in for the buttons that would be refused.
const withheld = (text) => h('p', { class: 'withheld' }, h('small', {}, text));

export const needsAdmin = (what) => withheld(`${what} needs the admin token.`);
export const readOnly = () => withheld('You signed in with the read token, so you cannot acknowledge, snooze, close or resend here.');

const NAME_KEY = 'alertgate name';
const nameless = document.body.dataset.nameless === 'true';

// typedName is what actions are recorded under, where signing in gives no name.
export const typedName = () => (nameless && localStorage.getItem(NAME_KEY)) || undefined;

export const nameField = () => nameless && mayRespond && h('label', { class: 'name' }, 'Your name',
  h('input', {
    id: 'name',
    value: typedName(),
    maxlength: 60,
    autocomplete: 'name',
    placeholder: 'Shown to others',
    oninput: ({ target }) => localStorage.setItem(NAME_KEY, target.value.trim()),
  }));
