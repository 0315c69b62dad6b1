import type { Findings } from '../../rules/knowledge/findings.js';
import { citationChecker } from '../citations/checker.js';
import type { Job } from './job.js';

/** The leader's check, made with this node's own sources. */
export function check({ library, policy, step, context }: Job, findings: Findings) {
  return citationChecker(library).check({ policy, findings, inputs: step.inputs }, context.signal);
}

/** For a writer's words that reach the report with no check by the leader. */
export async function namesOnlyRealWorks(job: Job, remark: string): Promise<boolean> {
  return (await check(job, { frontier: [remark] })).problems.length === 0;
}

export async function vetted(job: Job, remark: string): Promise<string> {
  return (await namesOnlyRealWorks(job, remark))
    ? remark
    : 'Its remark is left out, for a citation that failed the check.';
}
