/** The client's half of the file routes. */
import type { Files } from '../files/streams.js';
import { sizeOfEntries } from '../protocol/manifest.js';
import { decodeFile, encodeFile } from './file-wire.js';
import type { Transport } from './transport.js';

const LABEL_CHARS = 500;

export function remoteFiles(reach: () => Promise<Transport>): Files {
  return {
    async upload(file, { label, signal }) {
      const query = new URLSearchParams({ label: label.slice(-LABEL_CHARS) });
      return (await reach()).upload(`uploadFile?${query}`, encodeFile(file), signal);
    },
    async download(cid, { signal }) {
      const { headers, body } = await (await reach()).open('downloadArtifact', { cid }, signal);
      const file = await decodeFile(headers, body);
      return { ...file, size: file.entries ? sizeOfEntries(file.entries) : Number(headers['content-length']) };
    },
  };
}
