/** Order: parameters and outputs fit their schemas. */
import { decodeJson } from '../../protocol/codec.js';
import { isObject } from '../../values/data.js';
import { bindParams, paramsSchema } from '../../values/params.js';
import { layoutOf } from '../layout.js';
import type { Step } from '../plan.js';
import { brief, type Report } from '../problems.js';
import { ONLY, type RecordOf } from '../records.js';
import type { Chain, Check } from '../turn.js';

function faultInArguments({ header, blobs }: Chain, report: Report): string | undefined {
  const params = decodeJson(paramsSchema, blobs.text(header.params ?? '{}', report) ?? '');
  const args = blobs.json(header.args ?? '{}', report)?.value;
  if (!params || !isObject(args)) return 'they cannot be read';
  const bound = bindParams(params, args);
  if ('fault' in bound) return bound.fault;
  return Object.keys(params).every((name) => Object.hasOwn(args, name)) ? undefined : 'a default is not filled in';
}

/** For a completed result. */
export function checkData(
  { blobs }: Chain,
  { id, spec }: Step,
  { output, steps }: Pick<RecordOf<'results'>, 'output' | 'steps'>,
  report: Report,
): void {
  const misfit =
    output === undefined ? spec.output && 'it has none' : blobs.misfit(output, spec.output, 'output', report);
  if (misfit) report('Order', `a result was accepted whose output does not fit: ${brief(misfit)}`, id);
  if (steps === undefined) return;
  if (!spec.expands) report('Order', 'a result with steps was accepted, but the step does not expand', id);
  else if (!layoutOf(blobs.json(steps, report)?.value)) report('Order', 'a result with unsound steps was accepted', id);
}

export function data(chain: Chain): Check {
  return (turn) => {
    const header = chain.doc.header.changes.get(ONLY);
    const fault = header && !header.before && faultInArguments(chain, turn.report);
    if (fault) turn.report('Order', `the chain's args do not fit its params: ${brief(fault)}`);
    for (const { intent } of turn.all('submit')) {
      const step = chain.plan.get(intent.step);
      if (step && intent.status === 'completed') checkData(chain, step, intent, turn.report);
    }
  };
}
