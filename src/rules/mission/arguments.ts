/** The values of a mission's parameters. A run's own come first, then the mission's, then the defaults. */
import { decodeJson } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import { type JsonObject, jsonObjectSchema } from '../../values/json.js';
import { bindParams, type Params, paramsSchema } from '../../values/params.js';
import type { Texts } from '../tables.js';
import type { Cadence } from './cadence.js';
import type { MissionHeader } from './records.js';

type Reader = Pick<Texts, 'text'>;
type Bound = ReturnType<typeof bindParams>;

/** Undefined if there are none, or if a peer wrote what is no schema. */
export const paramsOf = ({ params }: Pick<MissionHeader, 'params'>, texts: Reader): Params | undefined =>
  params === undefined ? undefined : decodeJson(paramsSchema, texts.text(params));

export const argsIn = (args: Content | undefined, texts: Reader): JsonObject | undefined =>
  args === undefined ? {} : decodeJson(jsonObjectSchema, texts.text(args));

/** For a cycle. `ofRun` is what the run that asked for it gave. */
export function bindArguments(header: MissionHeader, ofRun: Content | undefined, texts: Reader): Bound {
  const [own, given] = [argsIn(header.args, texts), argsIn(ofRun, texts)];
  if (!own || !given) return { fault: 'args: it is not a JSON object, or is nested too deeply' };
  return bindParams(paramsOf(header, texts) ?? {}, { ...own, ...given });
}

/** A manual mission may leave a required parameter to its runs. Any other starts cycles for which nobody gives one. */
export function faultInArguments(params: Params = {}, args: JsonObject = {}, cadence: Cadence): string | undefined {
  const isLeftToRuns = (name: string): boolean => cadence === 'manual' && !Object.hasOwn(args, name);
  const isKnown = Object.keys(args).every((name) => Object.hasOwn(params, name));
  const bound = bindParams(
    isKnown ? Object.fromEntries(Object.entries(params).filter(([name]) => !isLeftToRuns(name))) : params,
    args,
  );
  if (!('fault' in bound)) return undefined;
  const isOnlyMissing = cadence !== 'manual' && faultInArguments(params, args, 'manual') === undefined;
  return isOnlyMissing
    ? `${bound.fault}, since this cadence starts cycles by itself. Give the mission a value, or the cadence "manual".`
    : bound.fault;
}
