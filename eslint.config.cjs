// scripts/eslint.sh runs this. It is CommonJS so that NODE_PATH can point at the tools directory.
const js = require('@eslint/js');
const globals = require('globals');

// These files were written before ESLint was used. Do not add to the list.
const exempt = [
  'internal/web/ui/api.js',
  'internal/web/ui/charts.js',
  'internal/web/ui/dom.js',
  'internal/web/ui/format.js',
  'internal/web/ui/health.js',
  'internal/web/ui/main.js',
  'internal/web/ui/parts.js',
  'internal/web/ui/search.js',
  'internal/web/ui/views/explain.js',
  'internal/web/ui/views/hygiene.js',
  'internal/web/ui/views/incident.js',
  'internal/web/ui/views/incidents.js',
  'internal/web/ui/views/lanes.js',
  'internal/web/ui/views/members.js',
  'internal/web/ui/views/noise.js',
];

module.exports = [
  { ignores: ['.tools/', 'dist/', ...exempt] },
  js.configs.recommended,
  { files: ['**/*.js', '**/*.mjs'], languageOptions: { globals: globals.browser } },
];
