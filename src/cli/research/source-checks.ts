/** Fails early if a source is down. A daemon would wait for hours, but here a person is watching. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Chain } from '../../operations/shapes.js';
import { createSource } from '../../research/sources/create-source.js';
import type { ServiceName } from '../../research/sources/settings.js';
import type { SourceFlags } from './flags.js';

const PROBE = { retries: 1, retryDelayMs: 250 };
const REMEDY = 'Check the network and try again, name another --source, or search a folder with --files.';

const allDown = (why: string): SocietyError => new SocietyError('unavailable', `${why} ${REMEDY}`);

/** A service that asks for a wait is up, and the agents will wait longer for it than this check does. */
const isBusy = (error: unknown): boolean => messageOf(error).includes('(429)');

export async function requireAnyAnswer(
  names: readonly ServiceName[],
  { sourceUrl, contact }: SourceFlags,
  interrupted: AbortSignal,
): Promise<void> {
  const done = new AbortController();
  const signal = AbortSignal.any([interrupted, done.signal]);
  const probes = names
    .map((name) => createSource(name, { ...PROBE, baseUrl: sourceUrl?.[name], contact }))
    .map((source) =>
      source.search({ query: 'research', limit: 1, signal }).catch((error: unknown) => {
        if (!isBusy(error)) throw error;
      }),
    );
  try {
    await Promise.any(probes);
  } catch (error) {
    interrupted.throwIfAborted();
    throw allDown(`Every source is down. ${(error as AggregateError).errors.map(messageOf).join(' ')}`);
  } finally {
    done.abort();
  }
}

/** Throws if a cycle has begun to wait for its sources. */
export function requireSourcesUp({ steps }: Chain): void {
  const gather = steps.find(({ stage }) => stage === 'gather');
  if (gather?.waiting?.reason === 'backoff') throw allDown(gather.history.at(-1)?.detail ?? 'The search failed.');
}
