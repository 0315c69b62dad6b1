import { expect, test } from 'vitest';
import type { Did } from '../../src/identity/did.js';
import { branchesOf, FAN_OUT, planRoute } from '../../src/node/replication/routes.js';
import { memberTagOf, neighbourTagsOf, type Route, routeSchema } from '../../src/protocol/route.js';
import { Random } from '../sim/random.js';

const LEADER = 0;
const didOf = (at: number) => `did:society:z${String(at).padStart(6, '0')}` as Did;
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => from + at);

/** Follows a route as the members would. Gives whom each one sent to, or nothing if there is no route. */
function deliver(size: number, edges: number[][], { turn = 0, earlier = [] as number[] } = {}) {
  const neighbours = new Map(range(0, size).map((at) => [didOf(at), new Set<Did>()]));
  for (const [a, b] of edges.flatMap((edge) => [edge, edge.toReversed()])) neighbours.get(didOf(a)).add(didOf(b));
  const listings = range(1, size).map((at) => ({
    by: didOf(at),
    neighbourTags: earlier.includes(at) ? undefined : neighbourTagsOf(neighbours.get(didOf(at))),
  }));
  const sent = new Map<Did, Did[]>();
  const send = (from: Did, route: Route): void => {
    expect(sent.has(from)).toBe(false);
    const branches = branchesOf(route, neighbours.get(from));
    sent.set(
      from,
      branches.map(([to]) => to),
    );
    for (const [to, below] of branches) send(to, below);
  };
  const route = planRoute(neighbours.get(didOf(LEADER)), listings, turn);
  if (route) send(didOf(LEADER), route);
  return route && sent;
}

test('each of 1,000 members gets one copy and sends a few, and the first to get them change with each turn', () => {
  const random = new Random('routes');
  const dialled = range(1, 1_000).flatMap((at) => range(0, 8).map(() => [at, random.between([1, 999])]));
  const edges = [...range(1, 1_000).map((at) => [LEADER, at]), ...dialled.filter(([a, b]) => a !== b)];
  const turns = [0, 1].map((turn) => deliver(1_000, edges, { turn }));
  for (const sent of turns) {
    expect(sent.size).toBe(1_000);
    expect(Math.max(...[...sent.values()].map(({ length }) => length))).toBe(FAN_OUT);
  }
  expect(new Set(turns.flatMap((sent) => sent.get(didOf(LEADER)))).size).toBe(2 * FAN_OUT);
});

test('a hub sends to all who have no other connection, whether or not it leads', () => {
  const spokesOf = (hub: number) => range(2, 30).map((at) => [hub, at]);
  expect(deliver(30, [[LEADER, 1], ...spokesOf(LEADER)]).get(didOf(LEADER))).toHaveLength(29);
  expect(deliver(30, [[LEADER, 1], ...spokesOf(1)]).get(didOf(1))).toHaveLength(28);
});

test('a member of an earlier release is never asked to forward', () => {
  const line = [
    [LEADER, 1],
    [1, 2],
  ];
  expect(deliver(3, line, { earlier: [2] }).size).toBe(3);
  expect(deliver(3, line, { earlier: [1] })).toBeUndefined();
});

test('those below a lost neighbour are tried in its place, and a route that repeats a neighbour sends it one copy', () => {
  const [gone, near, far] = [1, 2, 3].map((at) => memberTagOf(didOf(at)));
  const route: Route = [
    [gone, 2],
    [near, 1],
    [far, 0],
    [near, 2 ** 40],
  ];
  expect(branchesOf(route, new Set([didOf(2)]))).toEqual([[didOf(2), [[far, 0]]]]);
});

test('a route that would pass a frame back and forth is refused', () => {
  const chainOf = (members: number[]) =>
    members.map((member, at) => [memberTagOf(didOf(member)), members.length - 1 - at]);
  expect(routeSchema.safeParse(chainOf([1, 2, 3, 4])).success).toBe(true);
  expect(routeSchema.safeParse(chainOf([1, 2, 1, 2])).success).toBe(false);
});
