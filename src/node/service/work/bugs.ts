import { SocietyError } from '../../../errors.js';
import { isStringTooLong } from '../../../operations/too-large.js';
import type { Host } from '../../room-loop.js';

/**
 * A `catch` callback for the node's own code around an attempt. Whatever is thrown there is blamed on the agent or the
 * step, so a bug must stop the node first. It always throws the error on.
 */
export function stopOnBug(node: Pick<Host, 'fail'>, signal: AbortSignal): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof SocietyError || isStringTooLong(error) || error === signal.reason)) node.fail(error);
    throw error;
  };
}
