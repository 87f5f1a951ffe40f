// Runs before each page, and takes over the pause between its refreshes, so that
// a test neither sits through the pause nor races a refresh.
(() => {
  const REFRESH_MS = 5000; // as in the page's api.js
  const { setTimeout } = window;
  const paused = [];
  let running = 0;

  window.setTimeout = (resume, ms, ...args) => {
    if (ms !== REFRESH_MS) return setTimeout(resume, ms, ...args);
    paused.push(resume);
    running = Math.max(0, running - 1);
    return 0;
  };

  window.refreshes = {
    // until reports whether holds() is true of a page at rest. If not, it may refresh the page.
    until(holds, refresh) {
      if (running > 0) return false;
      try {
        if (holds()) return true;
      } catch (error) {
        if (!refresh) throw error;
      }
      if (refresh) {
        running = paused.length;
        paused.splice(0).forEach((resume) => resume());
      }
      return false;
    },
  };
})();
