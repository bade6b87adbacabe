// Takes secrets out of what a remote server sends back.
import { scrub } from "../../net/scrub.ts";
import type { RemoteEndpoint } from "./endpoint.ts";

/** A shorter value would also match text that has nothing to do with it. */
const SHORTEST_SECRET = 8;
/** A shorter part of a path is a word, and no key. */
const SHORTEST_KEY_IN_PATH = 16;

const without = (text: string, values: string[]): string =>
  scrub(
    text,
    values.filter(({ length }) => length >= SHORTEST_SECRET).map((value) => ({ name: "login", value })),
  );

/** The longest piece of a token that JSON and URLs write as it is. */
const plainPieceOf = (token: string): string =>
  token.split(/[^\w.-]/).reduce((longest, piece) => (piece.length > longest.length ? piece : longest));

/** For every message. The full search takes milliseconds, so it is made only for a token that seems to be there. */
export const withoutTokens = (text: string, tokens: string[]): string =>
  without(
    text,
    tokens.filter((token) => text.includes(plainPieceOf(token))),
  );

/** For an error's words, which often repeat the request. A result is left alone, since many such values are no secrets. */
export const withoutKeys = (text: string, { url, headers }: RemoteEndpoint, tokens: string[]): string =>
  without(text, [
    ...tokens,
    ...Object.values(headers).map((value) => value.replace(/^\w+ +/, "")),
    ...url.searchParams.values(),
    ...url.pathname.split("/").filter(({ length }) => length >= SHORTEST_KEY_IN_PATH),
  ]);
