/** An error inside a reply with status 200, as from a gateway that sends its headers before the model has answered. */
import { z } from 'zod';

const errorSchema = z.union([
  z
    .string()
    .min(1)
    .transform((message) => ({ message, code: undefined, type: undefined })),
  z.object({ message: z.string().min(1), code: z.unknown().optional(), type: z.unknown().optional() }),
]);
const holderSchema = z.object({ error: errorSchema });
const bodySchema = z.union([
  holderSchema,
  z.tuple([holderSchema]).transform(([first]) => first),
  z.object({ choices: z.tuple([holderSchema]) }).transform(({ choices: [first] }) => first),
]);

const TEMPORARY = /\b(408|409|429|5\d\d)\b|overloaded|rate_limit|api_error|server_error|timeout/;

export class ServerError extends Error {
  constructor(
    message: string,
    readonly isRetryable: boolean,
  ) {
    super(`its server reports an error: ${message}`);
  }
}

/** `body` is JSON, as text or parsed. */
export function serverErrorIn(body: unknown): ServerError | undefined {
  try {
    const { message, code, type } = bodySchema.parse(typeof body === 'string' ? JSON.parse(body) : body).error;
    return new ServerError(message, TEMPORARY.test(`${code} ${type}`));
  } catch {
    return undefined;
  }
}
