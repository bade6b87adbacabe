// Takes an input apart into fields, where that reads better than JSON.

/** The names that say what a call is about, most telling first. Each entry counts only if all its names are there. */
const LEADING = [["command"], ["code"], ["path"], ["file_path"], ["from", "to"], ["url"], ["host"]];
const MOST_FIELDS = 12;

export interface Field {
  name: string;
  /** A string as it is, and any other value as JSON. */
  text: string;
  isLeading: boolean;
}

/** Every field of an input that has a command, a path or a host, with those first. Undefined for other inputs. */
export function readableFields(input: unknown): Field[] | undefined {
  const values = new Map<string, unknown>(typeof input === "object" ? Object.entries(input ?? {}) : []);
  const leading = LEADING.find((names) => names.every((name) => typeof values.get(name) === "string"));
  if (!leading || values.size > MOST_FIELDS) return undefined;
  return [...new Set([...leading, ...values.keys()])].map((name) => {
    const value = values.get(name);
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return { name, text, isLeading: leading.includes(name) };
  });
}
