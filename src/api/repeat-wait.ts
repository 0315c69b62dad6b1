/**
 * A call that only waits is resent after its daemon restarts. Any other is sent once, since it may have taken effect.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { SocietyError } from '../errors.js';
import { OPERATIONS, type OperationName } from '../operations/table.js';
import { requireLossless } from './lossless.js';
import { callAborted, type Transport } from './transport.js';

export const RETRY_MS = 200;
export const DEFAULT_RECONNECT_MS = 30_000;

interface Caller {
  /** Rejects with `no_daemon` if no daemon is running. */
  reach(): Promise<Transport>;
  /** How long a wait survives with no daemon. */
  reconnectMs: number;
  signal?: AbortSignal;
}

export async function callDaemon<Output>(
  name: OperationName,
  input: unknown,
  { reach, reconnectMs, signal }: Caller,
): Promise<Output> {
  requireLossless(input);
  const { waits: field, input: schema } = OPERATIONS[name];
  if (field === undefined) return (await reach()).post(name, input, signal);

  const asked: unknown = (schema as z.ZodObject).safeParse(input).data?.[field];
  const endsAt = performance.now() + (typeof asked === 'number' ? asked : Number.POSITIVE_INFINITY);
  let lostAt: number | undefined;
  for (;;) {
    try {
      const transport = await reach();
      const isShortened = lostAt !== undefined && Number.isFinite(endsAt);
      const left = isShortened && { [field]: Math.max(0, Math.ceil(endsAt - performance.now())) };
      lostAt = undefined;
      return await transport.post(name, { ...(input as object), ...left }, signal);
    } catch (error) {
      if (!(error instanceof SocietyError && error.code === 'no_daemon')) throw error;
      lostAt ??= performance.now();
      if (performance.now() >= Math.min(endsAt, lostAt + reconnectMs)) throw error;
    }
    await sleep(RETRY_MS);
    if (signal?.aborted) throw callAborted(signal);
  }
}
