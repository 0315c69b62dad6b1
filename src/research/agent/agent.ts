/** The built-in research agent: a `work` handler for the steps that have a `stage`. */

import type { Stage } from '../../mission-kinds/research.js';
import type { WorkHandler, WorkOutcome } from '../../operations/engine.js';
import { digest } from './digest.js';
import { extract } from './extract.js';
import { gather } from './gather.js';
import type { Job, ResearchAgentOptions } from './job.js';
import { metered } from './metered.js';
import { review } from './review.js';
import { scan } from './scan.js';

export type { ResearchAgentOptions };

const WORK: Record<Stage, (job: Job) => Promise<WorkOutcome>> = {
  gather,
  extract,
  challenge: extract,
  review,
  scan,
  digest,
};

export function researchAgent(options: ResearchAgentOptions): WorkHandler {
  return async (step, context) => {
    const { stage, mission_id, researchPolicy: policy } = step;
    if (!stage || mission_id === undefined || !policy) {
      throw new Error('A research agent does only the steps of a research mission that have a stage.');
    }
    if (!(stage in WORK)) throw new Error(`This release has no research stage "${stage}". Upgrade society-node.`);
    const mission = await options.client.getMission(mission_id);
    return metered(mission, options, (models) =>
      WORK[stage]({ ...options, ...models, step, context, mission, policy }),
    );
  };
}
