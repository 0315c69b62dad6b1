/** What a file's bytes say, before it becomes a record. */
export interface Content {
  readonly text: string;
  readonly title?: string;
  readonly authors?: string[];
  /** Starts with the year. */
  readonly date?: string;
}
