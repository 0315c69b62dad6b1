/** Reading a chain whose memos may add up to more than one answer can hold. */
import { SocietyError } from '../errors.js';
import type { SocietyClient } from '../operations/client.js';
import type { Chain, Step } from '../operations/shapes.js';
import { LIMITS } from '../protocol/limits.js';

/** Every memo that this leaves out has a CID to fetch it by. */
export const WITHOUT_LARGE_MEMOS = { maxMemoBytes: LIMITS.inlineTextBytes };

/** The whole chain if it can be delivered, and otherwise the chain with the whole results of the steps `needed`. */
export async function readChain(client: SocietyClient, id: string, needed: (chain: Chain) => Step[]): Promise<Chain> {
  try {
    return await client.getChain(id);
  } catch (error) {
    if (!(error instanceof SocietyError && error.code === 'too_large')) throw error;
  }
  const chain = await client.getChain(id, WITHOUT_LARGE_MEMOS);
  const textOf = async (cid: string): Promise<string> => (await client.getArtifact(cid)).content;
  for (const { result } of needed(chain)) {
    if (!result) continue;
    if (result.omitted_memo?.cid) result.memo = await textOf(result.omitted_memo.cid);
    result.omitted_memo = undefined;
    if (result.omitted_output?.cid) {
      result.output = JSON.parse(await textOf(result.omitted_output.cid));
      result.omitted_output = undefined;
    }
    for (const artifact of result.artifacts) {
      if (!artifact.kind && artifact.size <= LIMITS.eagerArtifactBytes) artifact.content ??= await textOf(artifact.cid);
    }
  }
  return chain;
}
