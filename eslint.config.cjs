// scripts/eslint.sh runs this. It is CommonJS so that NODE_PATH can point at the tools directory.
const js = require('@eslint/js');
const globals = require('globals');

// These files were written before ESLint was used. Do not add to the list.
const exempt = [
  'internal/server/web/ui/api.js',
  'internal/server/web/ui/charts.js',
  'internal/server/web/ui/dom.js',
  'internal/server/web/ui/format.js',
  'internal/server/web/ui/health.js',
  'internal/server/web/ui/main.js',
  'internal/server/web/ui/parts.js',
  'internal/server/web/ui/search.js',
  'internal/server/web/ui/views/explain.js',
  'internal/server/web/ui/views/hygiene.js',
  'internal/server/web/ui/views/incident.js',
  'internal/server/web/ui/views/incidents.js',
  'internal/server/web/ui/views/lanes.js',
  'internal/server/web/ui/views/members.js',
  'internal/server/web/ui/views/noise.js',
];

module.exports = [
  { ignores: ['.tools/', 'dist/', ...exempt] },
  js.configs.recommended,
  { files: ['**/*.js', '**/*.mjs'], languageOptions: { globals: globals.browser } },
];
