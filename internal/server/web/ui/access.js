// What the caller may do. The server writes it into the page, and checks each request too.
import { h } from './dom.js';

export const mayRespond = document.body.dataset.mayRespond === 'true';
export const mayAdminister = document.body.dataset.mayAdminister === 'true';

// withheld stands in for the buttons that would be refused.
const withheld = (text) => h('p', { class: 'withheld' }, h('small', {}, text));

export const needsAdmin = (what) => withheld(`${what} needs the admin token.`);
export const readOnly = () => withheld('You signed in with the read token, so you cannot acknowledge, snooze, close or resend here.');
