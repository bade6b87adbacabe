// Notices when a button that decides something is no longer what the user was aiming at.

/** A smaller shift, such as one caused by a longer number beside it, leaves the same button under the pointer. */
const MOVE_PX = 8;

interface Watched {
  meaning: string;
  place: DOMRect;
  onChange(): void;
}

const watched = new Map<HTMLElement, Watched>();

const meaningOf = (button: HTMLElement): string => `${button.dataset.subject}\n${button.textContent}`;

/** Calls `onChange` when the button's label, `data-subject` or place changes. Returns a function that stops. */
export function watchButton(button: HTMLElement, onChange: () => void): () => void {
  watched.set(button, { meaning: meaningOf(button), place: button.getBoundingClientRect(), onChange });
  return () => watched.delete(button);
}

function findChanges(): void {
  for (const [button, last] of watched) {
    const [meaning, place] = [meaningOf(button), button.getBoundingClientRect()];
    const moved_px = Math.hypot(place.x - last.place.x, place.y - last.place.y);
    if (meaning === last.meaning && moved_px < MOVE_PX) continue;
    Object.assign(last, { meaning, place });
    last.onChange();
  }
}

/** The user moves the buttons by scrolling or resizing, and so is not surprised by it. */
function acceptPlaces(): void {
  for (const [button, last] of watched) last.place = button.getBoundingClientRect();
}

/** Every button appears anew when a dialog closes, or when the tab comes to the front. */
function changeAll(): void {
  for (const { onChange } of watched.values()) onChange();
}

/** A held key would press a button, and then whichever takes its place. */
function stopRepeat(event: KeyboardEvent): void {
  const isPress = event.key === "Enter" && (event.target as Element).matches("button, input");
  if (event.repeat && isPress) event.preventDefault();
}

const EVERYTHING = { subtree: true, childList: true, characterData: true, attributes: true };
new MutationObserver(findChanges).observe(document.body, EVERYTHING);
addEventListener("scroll", acceptPlaces, { capture: true, passive: true });
addEventListener("resize", acceptPlaces);
addEventListener("close", changeAll, { capture: true });
addEventListener("visibilitychange", changeAll);
addEventListener("keydown", stopRepeat, { capture: true });
