/** A daemon that is known only by its URL. Once it has stopped, any program can take its port. */
import { createHmac, randomUUID } from 'node:crypto';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import type { Place } from './connection.js';
import { PASS, proofText } from './dashboard/pass-text.js';
import { type Address, Transport } from './transport.js';

const issuedSchema = z.object({ pass: z.string(), key: z.string() });
const proofSchema = z.object({ run: z.string(), proof: z.string() });

/** The first program at the URL is taken for the daemon. A later one is sent the token only if it proves that it is. */
export function atUrl(url: string, token: string): Place {
  const start = `society-node start --api-port ${new URL(url).port || 80}`;
  const noDaemon = () => new SocietyError('no_daemon', `No daemon answers at ${url}. Start one: ${start}`);
  let issued: z.infer<typeof issuedSchema> | undefined;

  async function askOnce(address: Address, ask: (transport: Transport) => Promise<unknown>): Promise<unknown> {
    const transport = new Transport(address, noDaemon);
    return ask(transport).finally(() => transport.close());
  }

  async function find(): Promise<Address | undefined> {
    issued ??= issuedSchema.safeParse(await askOnce({ url, token }, (first) => first.post('createPass', {}))).data;
    if (!issued) return undefined;
    const challenge = randomUUID();
    const query = new URLSearchParams({ claims: PASS.exec(issued.pass)?.[1] ?? '', challenge });
    const answer = proofSchema.safeParse(await askOnce({ url }, (unproven) => unproven.get(`proof?${query}`))).data;
    if (!answer) return undefined;
    const expected = createHmac('sha256', issued.key).update(proofText(answer.run, challenge)).digest('base64url');
    return answer.proof === expected ? { url, token, run: answer.run } : undefined;
  }

  return { where: `at ${url}`, find, noDaemon };
}
