import { prepareNode } from '../../src/node/create-node.js';

/** A real node without the client around it, for tests that serve it themselves. */
export async function openEngine(options) {
  return (await (await prepareNode(options)).open()).engine;
}
