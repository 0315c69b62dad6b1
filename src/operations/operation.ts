import { z } from 'zod';
import { keywords } from '../protocol/keywords.js';
import type { Scope } from './scopes.js';

type AtCaller = (input: Record<string, unknown>) => Record<string, unknown>;

export interface Operation<Shape extends z.ZodRawShape, Output extends z.ZodType, Args extends readonly string[]> {
  readonly description: string;
  /** The least that a token needs to call it, by default `full`. A `read` operation changes nothing and shows no secret. */
  readonly scope: Scope;
  /** The input fields that the SDK takes by position. The rest come in one last object. */
  readonly args: Args;
  readonly input: z.ZodObject<Shape, z.core.$strict>;
  readonly output: Output;
  /** Fills in what only the caller knows, before the input is sent or validated. */
  readonly atCaller?: AtCaller;
  /** For a call that blocks and is safe to repeat: the input field that holds its timeout. */
  readonly waits?: string;
}

/** Inputs are strict, so that a misspelt field is refused and never ignored. */
export function operation<
  Shape extends z.ZodRawShape,
  Output extends z.ZodType,
  const Args extends readonly (keyof Shape & string)[] = [],
>({
  together,
  ...spec
}: {
  description: string;
  scope?: Scope;
  args?: Args;
  input: Shape;
  /** JSON Schema for which fields go together, for the OpenAPI document. The operation itself checks that. */
  together?: Record<string, unknown>;
  output: Output;
  atCaller?: AtCaller;
  waits?: keyof Shape & string;
}): Operation<Shape, Output, NoInfer<Args>> {
  const input = z.strictObject(spec.input);
  if (together) keywords.add(input as z.ZodType, together);
  return { scope: 'full', ...spec, args: spec.args ?? ([] as unknown as Args), input };
}
