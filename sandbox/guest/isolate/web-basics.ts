import { type Bridge, WEB_LIBRARIES, type WebLibrary } from "./bridge.ts";
import type * as WebCrypto from "./web-crypto.ts";
import * as events from "./web-events.ts";

type Exports = Record<string, unknown>;

/** The web's limit for one call of `getRandomValues`. */
const RANDOM_BYTES = 65_536;
const INTEGER_ARRAY = /^\[object (Big)?(Int|Uint)\d+(Clamped)?Array\]$/;

/** Installs the web's globals, which npm libraries expect and a bare V8 lacks. */
export function installWebBasics(
  bridge: Bridge,
  log: (...parts: unknown[]) => void,
  askCrypto: (message: string) => Promise<string>,
): void {
  const timeOrigin = Date.now();
  const load = libraryLoader(bridge);
  let subtle: unknown;
  Object.assign(globalThis, events, {
    self: globalThis,
    atob: (base64: unknown) => bridge.atob(String(base64)) ?? refuseCharacters(),
    btoa: (binary: unknown) => bridge.btoa(String(binary)) ?? refuseCharacters(),
    performance: { timeOrigin, now: () => Date.now() - timeOrigin },
    crypto: {
      get subtle(): unknown {
        subtle ??= (load("crypto") as typeof WebCrypto).subtleOver(askCrypto);
        return subtle;
      },
      set subtle(polyfill) {
        subtle = polyfill;
      },
      randomUUID: () => bridge.randomUUID(),
      getRandomValues(array: ArrayBufferView): ArrayBufferView {
        if (!INTEGER_ARRAY.test(Object.prototype.toString.call(array)))
          throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
        if (array.byteLength > RANDOM_BYTES)
          throw new DOMException(`The requested length exceeds ${RANDOM_BYTES} bytes`, "QuotaExceededError");
        const bytes = Array.from(bridge.randomBytes(array.byteLength), (byte) => byte.charCodeAt(0));
        new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(bytes);
        return array;
      },
    },
  });
  // The build has shortened the classes' names, which libraries read.
  for (const [name, value] of Object.entries(events)) Object.defineProperty(value, "name", { value: name });
  Object.assign(console, { log, info: log, warn: log, error: log, debug: log });
  for (const [library, names] of Object.entries(WEB_LIBRARIES)) {
    const loadLibrary = (): Exports | undefined => load(library as WebLibrary);
    for (const name of names) installOnFirstUse(name, loadLibrary);
  }
}

function refuseCharacters(): never {
  throw new DOMException("Invalid character", "InvalidCharacterError");
}

/** Loads each library once. While one loads it gives undefined, since a polyfill looks for a native version of itself. */
function libraryLoader(bridge: Bridge): (name: WebLibrary) => Exports | undefined {
  const loaded = new Map<WebLibrary, Exports | undefined>();
  return (name) => {
    if (loaded.has(name)) return loaded.get(name);
    loaded.set(name, undefined);
    try {
      const exports = new Function(`${bridge.librarySource(name)}\nreturn exported`)() as Exports;
      loaded.set(name, exports);
      return exports;
    } catch (error) {
      loaded.delete(name);
      throw error;
    }
  };
}

/** Defines a global that loads its library at first use. Compiling one is slow, and most tools need none. */
function installOnFirstUse(name: string, load: () => Exports | undefined): void {
  const set = (value: unknown): void => {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  };
  const get = (): unknown => {
    const library = load();
    if (library) set(library[name]);
    return library?.[name];
  };
  Object.defineProperty(globalThis, name, { get, set, configurable: true });
}
