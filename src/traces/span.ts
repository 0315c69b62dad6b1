export interface Span {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId?: string;
  readonly name: string;
  readonly kind: 'internal' | 'client';
  /** Both in epoch milliseconds, by the leader's clock. */
  readonly startedAt: number;
  readonly endedAt: number;
  readonly isError: boolean;
  readonly attributes: Readonly<Record<string, string | number | undefined>>;
}

export interface ExportFailure {
  /** Safe to show: it quotes no header, and nothing that the collector wrote. */
  readonly reason: string;
  readonly isRetryable: boolean;
}

/** The network, as the tracer sees it. */
export interface Collector {
  /** Makes one request, and never rejects. */
  send(spans: readonly Span[]): Promise<ExportFailure | undefined>;
  /** Ends any request at once. */
  close(): void;
}
