/** An open WebSocket, in Node or in a browser. */
export interface Link {
  send(text: string): void;
  close(): void;
}

export interface LinkEvents {
  message(text: string): void;
  closed(): void;
}

/** Opens a link. Rejects with a ToolwardError of kind `unreachable` or `unauthorized`. */
export type Dial = (events: LinkEvents) => Promise<Link>;
