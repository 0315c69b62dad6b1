/** Options as they are checked at run time, with their defaults. The declared types say neither. */
import { missionOptionsSchema, resumeOptionsSchema, runOptionsSchema } from '../../../src/agents/mission/options.js';
import { nodeOptionsSchema } from '../../../src/node/settings.js';
import { factsOfSchema } from './schemas.js';
import type { Fact } from './surface.js';

const SCHEMAS = {
  createNode: nodeOptionsSchema,
  Mission: missionOptionsSchema,
  'Mission.resume': resumeOptionsSchema,
  'Mission.run': runOptionsSchema,
};

export function factsOfOptions(): Fact[] {
  return Object.entries(SCHEMAS).flatMap(([name, schema]) => [...factsOfSchema(`options of ${name}`, schema, 'input')]);
}
