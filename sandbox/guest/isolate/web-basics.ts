import type { Bridge, WebLibrary } from "./bridge.ts";
import * as events from "./web-events.ts";

const LIBRARIES: Record<WebLibrary, string[]> = {
  text: ["TextEncoder", "TextDecoder"],
  url: ["URL", "URLSearchParams"],
  clone: ["structuredClone", "DOMException"],
  encodings: ["__toolwardEncodings"],
};

/** The web's limit for one call of `getRandomValues`. */
const RANDOM_BYTES = 65_536;
const INTEGER_ARRAY = /^\[object (Big)?(Int|Uint)\d+(Clamped)?Array\]$/;

/** Installs the web's globals, which npm libraries expect and a bare V8 lacks. */
export function installWebBasics(bridge: Bridge, log: (...parts: unknown[]) => void): void {
  const timeOrigin = Date.now();
  Object.assign(globalThis, events, {
    self: globalThis,
    atob: (base64: unknown) => bridge.atob(String(base64)) ?? refuseCharacters(),
    btoa: (binary: unknown) => bridge.btoa(String(binary)) ?? refuseCharacters(),
    performance: { timeOrigin, now: () => Date.now() - timeOrigin },
    crypto: {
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
  Object.assign(console, { log, info: log, warn: log, error: log, debug: log });
  for (const [name, globals] of Object.entries(LIBRARIES)) {
    installOnFirstUse(globals, () => bridge.librarySource(name as WebLibrary));
  }
}

function refuseCharacters(): never {
  throw new DOMException("Invalid character", "InvalidCharacterError");
}

/** Defines globals that load their library at first use. Compiling one is slow, and most tools need none. */
function installOnFirstUse(names: string[], source: () => string): void {
  let loading = false;
  let library: Record<string, unknown> | undefined;
  for (const name of names) {
    const settle = (value: unknown): void => {
      Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    };
    const get = (): unknown => {
      // While it loads, a polyfill looks for a native version of itself, and must find none.
      if (!library && loading) return undefined;
      loading = true;
      library ??= new Function(`${source()}\nreturn exported`)() as Record<string, unknown>;
      settle(library[name]);
      return library[name];
    };
    Object.defineProperty(globalThis, name, { get, set: settle, configurable: true });
  }
}
