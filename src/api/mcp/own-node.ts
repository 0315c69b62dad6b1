import { openNode } from '../../research/team-node.js';
import { type NodeFlags, nodeOptionsOf } from '../node-flags.js';
import { serveApi } from '../server.js';
import { fixedFlagsOf } from './flags.js';

export interface OwnNode {
  close(): Promise<void>;
}

/** A node inside the `mcp` process. It serves the API like any daemon, and that is how this process reaches it too. */
export async function startOwnNode(
  home: string,
  flags: NodeFlags,
  homeFlags: NodeFlags,
  log: (line: string) => void,
): Promise<OwnNode> {
  // The home's rooms come first, so that an assistant's flags do not change the daemon's default room.
  const room = [...(homeFlags.room ?? []), ...(flags.room ?? [])];
  const { engine } = await openNode({ ...nodeOptionsOf({ ...homeFlags, ...flags, room }), home });
  const serving = serveApi(engine, { home, mcp: fixedFlagsOf(flags) });
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= Promise.allSettled([serving.then((api) => api.close())]).then(() => engine.close()));

  engine.subscribe((event) => {
    if (event.type === 'fork') log(`warning: ${event.message}`);
    if (event.type !== 'notice') return;
    log(event.level === 'info' ? event.message : `${event.level}: ${event.message}`);
    if (event.level === 'fatal') close().catch(() => {});
  });
  await serving.catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return { close };
}
