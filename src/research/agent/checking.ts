import type { Findings } from '../../rules/knowledge/findings.js';
import { citationChecker } from '../citations/checker.js';
import type { Job } from './job.js';

/** The leader's check, made with this node's own sources. */
export function check({ library, policy, step, context }: Job, findings: Findings) {
  return citationChecker(library).check({ policy, findings, inputs: step.inputs }, context.signal);
}
