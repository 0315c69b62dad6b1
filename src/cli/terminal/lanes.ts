/**
 * Draws a DAG as `git log --graph` does. Each step has a row, and a vertical line (a lane) to the steps that need it.
 */

export interface Vertex {
  id: string;
  parents: string[];
  mark: string;
  /** Rows to leave under it, through which the lanes go on. */
  rowsBelow?: number;
}

/** Parents first, and otherwise in the order given. `depth` counts the steps on the longest path to each. */
export function inOrder<V extends Vertex>(vertices: readonly V[]): (V & { depth: number })[] {
  const byId = new Map(vertices.map((vertex) => [vertex.id, vertex]));
  const placed = new Map<string, V & { depth: number }>();
  const entered = new Set<string>();
  const stack = vertices.toReversed();
  for (let vertex = stack.pop(); vertex; vertex = stack.pop()) {
    if (placed.has(vertex.id)) continue;
    if (entered.has(vertex.id)) {
      const depth = vertex.parents.reduce((most, id) => Math.max(most, placed.get(id)?.depth ?? 0), 0) + 1;
      placed.set(vertex.id, { ...vertex, depth });
      continue;
    }
    entered.add(vertex.id);
    stack.push(vertex);
    for (const id of vertex.parents.toReversed()) if (!entered.has(id) && byId.has(id)) stack.push(byId.get(id) as V);
  }
  return [...placed.values()];
}

/** For a line that comes from above and turns toward the step, by whether it also goes on down. */
function junction(side: 'left' | 'between' | 'right', goesOn: boolean): string {
  if (side === 'between') return goesOn ? '┼' : '┴';
  if (side === 'left') return goesOn ? '├' : '╰';
  return goesOn ? '┤' : '╯';
}

/** One string for each row, or nothing if the drawing would be over `maxLanes` wide. */
export function drawLanes(ordered: readonly Vertex[], maxLanes: number): string[] | undefined {
  const lastChildOf = new Map(ordered.flatMap(({ id, parents }) => parents.map((parent) => [parent, id])));
  const lanes: (string | undefined)[] = [];
  const rows: string[] = [];
  let previous = -1;

  for (const { id, parents, mark, rowsBelow = 0 } of ordered) {
    const joining = lanes.flatMap((owner, at) => (owner !== undefined && parents.includes(owner) ? [at] : []));
    const ending = joining.filter((at) => lastChildOf.get(lanes[at] as string) === id);
    let column = ending[0] ?? 0;
    // Skip the previous row's column, or the step would seem to follow a step that it does not depend on.
    if (ending.length === 0)
      while (lanes[column] !== undefined || (column === previous && joining.length > 0)) column++;
    if (column >= maxLanes) return undefined;

    const [from, to] = [Math.min(column, ...joining), Math.max(column, ...joining)];
    let row = '';
    for (let at = 0; at < Math.max(lanes.length, column + 1); at++) {
      const side = at === from ? 'left' : at === to ? 'right' : 'between';
      if (at === column) row += mark;
      else if (joining.includes(at)) row += junction(side, !ending.includes(at));
      else row += lanes[at] !== undefined ? '│' : at > from && at < to ? '─' : ' ';
      row += at >= from && at < to ? '─' : ' ';
    }
    rows.push(row.trimEnd());

    for (const at of ending) lanes[at] = undefined;
    lanes[column] = lastChildOf.has(id) ? id : undefined;
    previous = column;
    const below = rowsBelow > 0 ? Array.from(lanes, (owner) => (owner === undefined ? '  ' : '│ ')).join('') : '';
    for (let at = 0; at < rowsBelow; at++) rows.push(below.trimEnd());
  }
  return rows;
}
