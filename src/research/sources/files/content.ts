/** The text and metadata read from a file, before they become a record. */
export interface Content {
  readonly text: string;
  readonly title?: string;
  readonly authors?: string[];
  /** Starts with the year. */
  readonly date?: string;
}
