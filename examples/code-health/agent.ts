/** What each daemon runs for a step, by `--exec`. The folder is its owner's argument, so no peer can choose it. */
import { readFileSync } from 'node:fs';
import type { HeldStep } from '../../src/index.js';
import { doStep } from './plan.js';

const [root = '.'] = process.argv.slice(2);
const step: HeldStep = JSON.parse(readFileSync(process.env.SOCIETY_STEP_FILE ?? '', 'utf8'));
console.log(JSON.stringify(doStep(step, root)));
