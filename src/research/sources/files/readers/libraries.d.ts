/** Libraries that ship no types. */

declare module '@citation-js/plugin-ris/lib/ris.js' {
  export function parse(text: string): Record<string, unknown>[];
  /** Gives CSL-JSON, from the tags of either edition of the format. */
  export function parseMixed(tags: Record<string, unknown>): unknown;
}

declare module 'html-encoding-sniffer' {
  export default function sniffEncoding(bytes: Uint8Array): string;
}
