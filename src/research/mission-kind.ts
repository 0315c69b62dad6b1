/** Research missions, as the node sees them: through its `MissionKind` port. */
import { researchPolicyInputSchema } from '../mission-kinds/research.js';
import type { MissionKind, ResultToCheck, ResultVerdict } from '../node/ports/mission-kind.js';
import { checkPlan } from '../rules/chain/check-plan.js';
import { choosePlan } from '../rules/templates.js';
import { requireFitFor } from './fit.js';
import { warningsOnRemoval } from './removal-warnings.js';
import type { Library } from './sources/library.js';
import { ALL_TEMPLATES, fitToPolicy, RESEARCH_TEMPLATES, researchTemplateOf } from './templates.js';

const DEFAULT_TEMPLATE = 'literature_review';

/** The leader checks the findings itself, so that nothing invented enters the pool however careless the reviewers are. */
async function checkFindings(library: Library, result: ResultToCheck, signal: AbortSignal): Promise<ResultVerdict> {
  const { step, findings } = result;
  const policy = result.terms.researchPolicy;
  const isForPool = Boolean(findings.cards?.length || findings.hypotheses?.length);
  // A digest's leads repeat what was checked already, and the user's own hypotheses, which need no source.
  if (!isForPool && (!findings.frontier?.length || step.spec.stage === 'digest')) return { problems: [] };
  if (isForPool && policy.dualReview && step.reviews.length < 2) {
    const rule = 'This mission takes cards and hypotheses only from steps with two reviews';
    return { problems: [`${rule}, and "${step.id}" has ${step.reviews.length}.`] };
  }
  // Loaded only now, because most nodes never lead a research mission.
  const { checkCitations } = await import('./citations/checker.js');
  return checkCitations(library, { policy, findings, inputs: result.inputs() }, signal);
}

async function checkResult(library: Library, result: ResultToCheck, signal: AbortSignal): Promise<ResultVerdict> {
  const verdict = await checkFindings(library, result, signal);
  const asked = result.findings.rechecks ?? [];
  if (asked.length === 0 || verdict.problems.length > 0) return verdict;
  const { checkRechecks } = await import('./citations/rechecks.js');
  const request = {
    asked,
    sources: result.terms.researchPolicy.sources,
    isGathering: result.step.spec.stage === 'gather',
  };
  return {
    problems: [],
    citations: [...(verdict.citations ?? []), ...(await checkRechecks(library, request, signal))],
  };
}

export function researchKind(library: Library): MissionKind {
  return {
    templates: RESEARCH_TEMPLATES,

    prepare(spec) {
      if (!spec.researchPolicy && !researchTemplateOf(spec.template)) return undefined;
      const given = spec.researchPolicy ?? researchPolicyInputSchema.parse({});
      const policy = { ...given, sources: given.sources ?? [...library.defaultSources] };
      const { steps: written, template } = choosePlan(spec, DEFAULT_TEMPLATE, ALL_TEMPLATES);
      const builtIn = researchTemplateOf(template);
      const steps = checkPlan(builtIn ? fitToPolicy(written, policy) : written, spec.params);
      requireFitFor(policy, steps, spec.allowSelfReview);
      return { steps, template, header: { research: policy, is_continuous: builtIn?.isContinuous } };
    },

    checkResult: (result, signal) => checkResult(library, result, signal),
    warningsOnRemoval,
  };
}
