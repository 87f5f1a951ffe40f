import { watchHealth } from './health.js';

const view = await import(`./views/${document.body.dataset.view}.js`);
view.show(document.getElementById('main'), new URLSearchParams(location.search));
watchHealth();

document.addEventListener('keydown', (event) => {
  const search = document.querySelector('input[type=search]');
  if (event.key === '/' && search && !event.target.matches('input, textarea')) {
    event.preventDefault();
    search.select();
  }
});
