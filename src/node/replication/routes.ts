/** Plans the tree down which a large room passes a leader's commits, from the connections that members' beats list. */
import type { Did } from '../../identity/did.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import { memberTagOf, type Route } from '../../protocol/route.js';

/** A member is given more children only if they have no other way to be reached. */
export const FAN_OUT = 4;

interface Vertex {
  readonly tag: string;
  /** An earlier release lists no neighbours and forwards nothing. */
  readonly forwards: boolean;
  readonly linked: Vertex[];
  readonly children: Vertex[];
  isPlaced: boolean;
}

export type Listing = Pick<Beat, 'by' | 'neighbourTags'>;

const vertexOf = (tag: string, forwards: boolean): Vertex => ({
  ...{ tag, forwards },
  ...{ linked: [], children: [], isPlaced: false },
});

/**
 * A route to all the `others`, or nothing if no known connection leads to one of them. Each `turn` puts other members
 * near the root, which spreads the work, and limits how long one that does not forward can hold up those below it.
 */
export function planRoute(neighbours: ReadonlySet<Did>, others: readonly Listing[], turn: number): Route | undefined {
  const start = (turn * FAN_OUT) % others.length;
  const members = [...others.slice(start), ...others.slice(0, start)];
  const root = { ...vertexOf('', true), isPlaced: true };
  const byTag = new Map<string, Vertex>();
  for (const { by, neighbourTags } of members)
    byTag.set(memberTagOf(by), vertexOf(memberTagOf(by), neighbourTags !== undefined));
  for (const { by, neighbourTags } of members) {
    const vertex = byTag.get(memberTagOf(by)) as Vertex;
    if (neighbours.has(by)) link(root, vertex);
    for (const tag of neighbourTags?.split(' ') ?? []) link(vertex, byTag.get(tag));
  }

  grow(root);
  for (let rest = [...byTag.values()]; rest.length > 0; ) {
    for (const vertex of rest) if (!vertex.isPlaced) attachToLeastBusy(vertex);
    const unplaced = rest.filter(({ isPlaced }) => !isPlaced);
    if (unplaced.length === rest.length) return undefined;
    rest = unplaced;
  }
  return routeBelow(root);
}

/** The neighbours that a route has this node send to, each with its own part of the route. */
export function branchesOf(route: Route, neighbours: ReadonlySet<Did>): [Did, Route][] {
  const byTag = new Map([...neighbours].map((did) => [memberTagOf(did), did]));
  const branches: [Did, Route][] = [];
  for (let at = 0; at < route.length; at++) {
    const [tag, below] = route[at] as Route[number];
    const neighbour = byTag.get(tag);
    // Those below a member that has gone are tried in its place.
    if (!neighbour) continue;
    byTag.delete(tag);
    branches.push([neighbour, route.slice(at + 1, at + 1 + Math.min(below, BOUNDS.rememberedMembers))]);
    at += below;
  }
  return branches;
}

function link(a: Vertex, b: Vertex | undefined): void {
  if (!b) return;
  a.linked.push(b);
  b.linked.push(a);
}

function attach(child: Vertex, parent: Vertex): void {
  child.isPlaced = true;
  parent.children.push(child);
}

/** Breadth first, so that the tree is shallow. */
function grow(from: Vertex): void {
  const queue = [from];
  for (const parent of queue) {
    for (const child of parent.linked) {
      if (!parent.forwards || parent.children.length === FAN_OUT) break;
      if (child.isPlaced) continue;
      attach(child, parent);
      queue.push(child);
    }
  }
}

function attachToLeastBusy(vertex: Vertex): void {
  const [parent] = vertex.linked
    .filter(({ isPlaced, forwards }) => isPlaced && forwards)
    .sort((a, b) => a.children.length - b.children.length);
  if (!parent) return;
  attach(vertex, parent);
  grow(vertex);
}

function routeBelow({ children }: Vertex, route: Route = []): Route {
  for (const child of children) {
    const entry: Route[number] = [child.tag, 0];
    const length = route.push(entry);
    entry[1] = routeBelow(child, route).length - length;
  }
  return route;
}
