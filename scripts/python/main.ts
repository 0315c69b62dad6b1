/** `npm run generate:python`: rewrites the generated modules of the Python package. */
import { writeFileSync } from 'node:fs';
import { generateModules, PACKAGE } from './generate.js';

for (const [name, text] of Object.entries(generateModules())) writeFileSync(new URL(name, PACKAGE), text);
