import { isDeepStrictEqual } from 'node:util';
import type { SocietyClient } from '../../src/index.js';
import type { Card } from '../../src/rules/knowledge/cards.js';
import type { Host, World } from '../sim/world.js';

type Search = Parameters<SocietyClient['searchCards']>[0];

/** In the order of rank for a query, and otherwise sorted. */
export async function contentsOf(host: Host, search: Search = {}): Promise<string[]> {
  const contents = (await host.world.scheduler.run(host.client.searchCards(search))).map(({ content }) => content);
  return search.query ? contents : contents.sort();
}

/** The pool, once every host shows the same one, of this size. */
export async function sameEverywhere(world: World, count: number): Promise<Card[]> {
  let pools: Card[][] = [];
  await world.until(async () => {
    pools = await Promise.all(world.hosts.map(({ client }) => client.searchCards({ limit: 1000 })));
    return pools.every((pool) => pool.length === count && isDeepStrictEqual(pool, pools[0]));
  });
  return pools[0] as Card[];
}
