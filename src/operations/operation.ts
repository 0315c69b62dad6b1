import { z } from 'zod';

export interface Operation<Shape extends z.ZodRawShape, Output extends z.ZodType, Args extends readonly string[]> {
  readonly description: string;
  /** The input fields that the SDK takes by position. The rest come in one last object. */
  readonly args: Args;
  readonly input: z.ZodObject<Shape, z.core.$strict>;
  readonly output: Output;
}

/** Inputs are strict, so that a misspelt field is refused and never ignored. */
export function operation<
  Shape extends z.ZodRawShape,
  Output extends z.ZodType,
  const Args extends readonly (keyof Shape & string)[] = [],
>(spec: { description: string; args?: Args; input: Shape; output: Output }): Operation<Shape, Output, NoInfer<Args>> {
  return { ...spec, args: spec.args ?? ([] as unknown as Args), input: z.strictObject(spec.input) };
}
