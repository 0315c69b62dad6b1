import { SocietyError } from '../../../errors.js';
import { shortDid } from '../../../identity/did.js';
import type { AgentState } from '../../../rules/agent/state.js';
import type { Card } from '../../../rules/knowledge/cards.js';
import { type Contribution, cardRecord, lacks, linkKey, voteRecord } from '../../../rules/knowledge/contributions.js';
import type { Room } from '../../room.js';
import { randomHex } from '../../shared/random.js';
import { readIndex } from '../card-indexes.js';
import { findCard, searchCards } from '../card-search.js';
import { type Calls, lookFor, roomsMeant, type Service } from '../service.js';

const NONCE_BYTES = 8;

interface Found {
  readonly room: Room;
  readonly card: Card;
}

async function requireCard(node: Service, id: string): Promise<Found> {
  const found = await lookFor(node, async () => {
    for (const room of node.rooms.all) {
      const card = await findCard(node, room, id);
      if (card) return { room, card };
    }
    return undefined;
  });
  if (found) return found;
  throw new SocietyError(
    'not_found',
    `There is no card ${id} in this node's rooms, or it is by an agent outside its trust. Search the cards to see their IDs.`,
  );
}

async function requireLinkable(node: Service, room: Room, id: string): Promise<void> {
  if ((await requireCard(node, id)).room === room) return;
  throw new SocietyError('invalid_input', `to: ${id} is in another room. A link joins two cards of one room.`);
}

/** Resolves, once the contribution is on disk, to the card that it bears on. */
async function contribute(
  node: Service,
  room: Room,
  id: string,
  make: (own: AgentState) => Contribution,
): Promise<Card> {
  await room.submit('contribute', (own) => [make(own)].filter((contribution) => lacks(own, contribution)));
  return (await findCard(node, room, id)) ?? (await requireCard(node, id)).card;
}

export const knowledgeCalls = {
  async addCard(node, { room: named, ...fields }) {
    const room = await node.rooms.forNewWork(named);
    for (const { to } of fields.links ?? []) await requireLinkable(node, room, to);
    const record = cardRecord(
      node.self.did,
      fields,
      Math.floor(node.clock.now()),
      randomHex(node.entropy, NONCE_BYTES),
    );
    return contribute(node, room, record.key, () => record);
  },

  getCard: async (node, { id }) => (await requireCard(node, id)).card,

  searchCards: async (node, { room, ...search }) => searchCards(node, roomsMeant(node, room), search),

  async linkCards(node, link) {
    if (link.from === link.to) throw new SocietyError('invalid_input', 'to: a card cannot be linked to itself.');
    const { room } = await requireCard(node, link.from);
    await requireLinkable(node, room, link.to);
    return contribute(node, room, link.from, () => ({ table: 'links', key: linkKey(link), value: true }));
  },

  async voteOnCard(node, { id, vote }) {
    const { room } = await requireCard(node, id);
    return contribute(node, room, id, (own) => voteRecord(own, id, vote, Math.floor(node.clock.now())));
  },

  async getVote(node, { id }) {
    const { room } = await requireCard(node, id);
    return {
      vote: await readIndex(node, room, { withText: false }, ({ catalogue }) => catalogue.voteBy(node.self.did, id)),
    };
  },

  async retractCard(node, { id, reason }) {
    const { room, card } = await requireCard(node, id);
    if (card.author !== node.self.did) {
      throw new SocietyError(
        'not_authorized',
        `Only its author, ${shortDid(card.author)}, can retract ${id}. Vote it down, or link a card that contradicts it.`,
      );
    }
    return contribute(node, room, id, () => ({ table: 'retractions', key: id, value: { reason } }));
  },
} satisfies Partial<Calls>;
