/**
 * The address of the page, given the daemon's WebSocket `url`. A login code goes in the fragment, which
 * browsers do not send to any server.
 */
export const pageLink = (url: string, code?: string): string =>
  `http://${new URL(url).host}/${code ? `#login=${code}` : ""}`;

/**
 * The page's WebSocket subprotocol.
 * A browser can set no other header, so the login token is sent as a second subprotocol.
 */
export const PAGE_PROTOCOL = "toolward-page";
