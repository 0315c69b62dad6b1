/** Makes artifacts of the files that a remote agent returns, as bytes or as URLs. */
import type { Outputs } from '../../agents/commands/output-folder.js';
import { ByteReader, type Files } from '../../files/streams.js';
import type { SubmittedArtifact } from '../../operations/artifacts.js';
import { attach } from '../../operations/attach.js';
import { DIFF } from '../../operations/diffs.js';
import type { HeldStep } from '../../operations/shapes.js';
import { LIMITS } from '../../protocol/limits.js';
import { type FilePart, fileNameOf } from '../parts.js';
import { AgentFault, quoted } from './faults.js';
import { chunksOf, discard, type Origins, tooLarge } from './origins.js';

/** Of all the files that one result gives by URL. */
const MAX_FETCHED_BYTES = 2 ** 30;
const MEDIA_TYPE = /^[\w.+-]{1,90}\/[\w.+-]{1,100}(?=\s*(;|$))/;

interface Described {
  artifact_type: string;
  name: string;
  media_type?: string;
}

export class ReturnedFiles {
  #fetchedBytes = 0;

  constructor(
    private readonly origins: Origins,
    private readonly files: Files,
    private readonly signal: AbortSignal,
  ) {}

  async attachAll(given: readonly FilePart[], { edits }: HeldStep): Promise<Outputs> {
    if (given.length > LIMITS.artifactsPerResult)
      throw new AgentFault('lasting', `The A2A agent gave more than ${LIMITS.artifactsPerResult} files.`);
    const outputs: Outputs = { artifacts: [], notes: [] };
    const taken = new Set<string>();
    for (const { bytes, url, mediaType = '', name: givenName } of given) {
      const name = fileNameOf(givenName ?? url?.replace(/[?#].*/s, ''), taken);
      const artifact_type = edits && /\.(diff|patch)$/i.test(name) ? DIFF : 'file';
      const described = { artifact_type, name, media_type: MEDIA_TYPE.exec(mediaType)?.[0] };
      const allowed = url === undefined ? undefined : this.origins.allowed(url);
      if (bytes) outputs.artifacts.push(await this.#attach(described, bytes));
      else if (allowed) outputs.artifacts.push(await this.#fetch(described, allowed));
      else {
        outputs.artifacts.push({ artifact_type: 'link', name, content: url });
        const why = 'neither --a2a nor --a2a-files names its origin';
        outputs.notes.push(`The file ${quoted(name)} was not fetched, since ${why}. Its artifact holds the URL.`);
      }
    }
    return outputs;
  }

  async #attach(described: Described, content: Uint8Array): Promise<SubmittedArtifact> {
    const label = `The file ${quoted(described.name)}`;
    return (await attach(this.files, { ...described, content }, { label, signal: this.signal })).artifact;
  }

  async #fetch(described: Described, url: URL): Promise<SubmittedArtifact> {
    const { signal } = this;
    const label = `The file ${quoted(described.name)}`;
    const response = await this.origins.fetch(url, { signal });
    if (!response.ok) {
      await discard(response);
      throw new AgentFault('lasting', `${label} of the A2A agent cannot be fetched (HTTP ${response.status}).`);
    }
    const reader = new ByteReader(
      chunksOf(response, (bytes) => {
        this.#fetchedBytes += bytes;
        if (this.#fetchedBytes > MAX_FETCHED_BYTES) throw tooLarge('What the A2A agent gave by URL', MAX_FETCHED_BYTES);
      }),
    );
    try {
      // What may become a text artifact is read whole. Anything longer goes to the store as it comes.
      const head = await reader.read(
        described.artifact_type === DIFF ? LIMITS.contentBytes : LIMITS.eagerArtifactBytes,
      );
      if (await reader.hasEnded()) return await this.#attach(described, head);
      async function* bytes(): AsyncGenerator<Uint8Array> {
        yield head;
        yield* reader.take();
      }
      const { upload } = await this.files.upload({ bytes: bytes() }, { label, signal });
      return { ...described, upload };
    } finally {
      await reader.close();
    }
  }
}
