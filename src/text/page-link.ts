/** The page of the daemon whose WebSocket is at `url`. A code goes in the fragment, which browsers send nowhere. */
export const pageLink = (url: string, code?: string): string =>
  `http://${new URL(url).host}/${code ? `#login=${code}` : ""}`;

/** A browser can set no header on a WebSocket but its subprotocols, so the login travels as the second. */
export const PAGE_PROTOCOL = "toolward-page";
