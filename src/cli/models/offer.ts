/** `research` offers the local models that it would use and lacks. It downloads nothing unless a person agrees. */
import { messageOf } from '../../errors.js';
import { bytesOf, LOCAL_MODELS, megabytes, modelsFor } from '../../research/meaning/catalogue.js';
import { modelsFolder } from '../../research/meaning/store.js';
import { canAsk } from '../terminal/approval-view.js';
import { promptUntil } from '../terminal/prompt.js';
import { tell } from '../terminal/streams.js';
import type { MeaningFlags } from './flags.js';
import { listModels } from './listing.js';
import { pullWithProgress } from './pull-progress.js';

const USES = { embedder: 'search by meaning', judge: 'judge hypotheses' };

export async function offerModels(flags: MeaningFlags & { model?: string }, signal: AbortSignal): Promise<void> {
  const choices = { embedder: flags.embedder, judge: flags.judge ?? flags.model };
  const lacking = (await listModels()).filter(({ state }) => state !== 'ready');
  const roles = LOCAL_MODELS.map(({ role }) => role).filter(
    (role) =>
      (choices[role] ?? 'local') === 'local' &&
      modelsFor(role).some((model) => lacking.some((one) => one.role === model.role)),
  );
  if (roles.length === 0) return;
  const wanted = [...new Set(roles.flatMap(modelsFor))];
  const uses = roles.map((role) => USES[role]).join(' and ');
  const damage = lacking.flatMap(({ role, state }) => (state === 'damaged' ? `The local ${role} is damaged. ` : []));
  const offer = `${damage.join('')}Local models can ${uses} on this machine.`;
  const size = megabytes(bytesOf(lacking.filter((one) => wanted.some(({ role }) => role === one.role))));
  if (!canAsk()) {
    const only = roles.includes('judge') ? '' : ' embedder';
    tell(`${offer} To download them (${size}), run: society-node models pull${only}`);
    return;
  }
  const skip = `To go without them and not be asked, add ${roles.map((role) => `--${role} none`).join(' ')}.`;
  const question = `Download ${size} into ${modelsFolder()}? [y/N] `;
  const isAgreed = await promptUntil([offer, skip], question, signal, (typed) =>
    /^(y|yes|n|no|)$/i.test(typed) ? /^y/i.test(typed) : undefined,
  );
  if (!isAgreed) return;
  await pullWithProgress(wanted, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    tell(`warning: ${messageOf(error)}`);
  });
}
