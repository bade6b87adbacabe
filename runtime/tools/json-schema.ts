import { createRequire } from "node:module";
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { packagePath } from "../../sandbox/base/package-path.ts";
import { withDeadline } from "../base/deadline.ts";
import { messageOf, quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean, nearest } from "../base/suggest.ts";
import { ANNOTATION, SchemaError } from "./schema-error.ts";

/** Returns what is wrong with a value, or undefined if it fits. */
export type Check = (value: unknown) => string | undefined;

/**
 * Keywords whose time is not bounded by the size of the value. A property that is merely named `pattern`
 * or `format` has a schema as its value, and no string.
 */
const MAY_BE_SLOW =
  /"(pattern|format|\$ref|\$dynamicRef|\$recursiveRef)":"|"(patternProperties|uniqueItems)":/;

const OPTIONS: Options = {
  strictSchema: "log",
  strictTypes: false,
  strictTuples: false,
  // Without this, every object would seem to have a `constructor` and a `valueOf`.
  ownProperties: true,
  verbose: true,
  validateSchema: false,
};
const validators = new Map<Draft, Ajv>();

type Draft = "draft7" | "draft2020";

function draftOf(schema: Record<string, unknown>): Draft {
  const declared = typeof schema.$schema === "string" ? schema.$schema : undefined;
  if (declared && !/draft-07|2020-12/.test(declared))
    throw new SchemaError(["$schema"], "must be draft-07 or 2020-12");
  // Where no draft is declared the two agree, except that only draft-07 has a list for `items`.
  const isDraft7 = declared ? declared.includes("draft-07") : JSON.stringify(schema).includes('"items":[');
  return isDraft7 ? "draft7" : "draft2020";
}

/** JSON Schema's meta-schemas are slow to compile, so the build has done it. */
function assertValid(schema: Record<string, unknown>, draft: Draft): void {
  const isValid: ValidateFunction = createRequire(import.meta.url)(packagePath(`dist/${draft}.cjs`));
  if (!isValid(schema)) throw SchemaError.invalid(isValid.errors?.[0]);
}

function validatorFor(draft: Draft): Ajv {
  const ajv = validators.get(draft) ?? strictValidator(draft === "draft7" ? Ajv : Ajv2020);
  validators.set(draft, ajv);
  return ajv;
}

/** A misspelt keyword would silently check nothing, so Ajv's warnings are errors. */
function strictValidator(Dialect: new (options: Options) => Ajv): Ajv {
  const warn = (warning: unknown): void => {
    const keyword = /unknown keyword: "(.*)"$/s.exec(String(warning))?.[1];
    if (keyword === undefined) throw new Error(String(warning));
    if (ANNOTATION.test(keyword)) return;
    const meant = didYouMean(keyword, Object.keys(ajv.RULES.keywords));
    throw new Error(
      `unknown keyword ${quote(keyword)}.${meant || " A key of your own must start with x-."}`,
      { cause: { keyword } },
    );
  };
  const ajv: Ajv = formats.default(new Dialect({ ...OPTIONS, logger: { warn, log() {}, error() {} } }));
  return ajv;
}

function compile(ajv: Ajv, schema: Record<string, unknown>): ValidateFunction {
  try {
    // Ajv remembers every `$id`, which would clash with another tool's, or with this one's next version.
    return ajv.removeSchema().compile(schema);
  } catch (error) {
    throw SchemaError.uncompilable(schema, error as Error);
  }
}

type Subject = "input" | "output";

/** For a schema that is known to be valid. Its check throws if it takes too long. */
export function compileValid(
  schema: Record<string, unknown>,
  subject: Subject,
  draft: Draft = "draft2020",
): Check {
  const validate = compile(validatorFor(draft), schema);
  const mayBeSlow = MAY_BE_SLOW.test(JSON.stringify(schema));
  return (value) =>
    (mayBeSlow ? withDeadline(() => validate(value)) : validate(value))
      ? undefined
      : [...new Set(validate.errors?.slice(0, 3).map((error) => describe(error, subject)))].join("; ");
}

/** For a schema of the user's own, whose faults are reported. */
export function compileSchema(schema: Record<string, unknown>, subject: Subject): Check {
  const { $schema: _, ...body } = schema;
  if (body.$async) throw new SchemaError(["$async"], "is not supported");
  const draft = draftOf(schema);
  assertValid(body, draft);
  const check = compileValid(body, subject, draft);
  return (value) => {
    try {
      return check(value);
    } catch (error) {
      return `${subject} could not be checked within ${LIMITS.pattern_check_ms} ms (${messageOf(error)})`;
    }
  };
}

/** Compiled at first use, for a schema that needs no checking at load. */
export function lazyCheck(...args: Parameters<typeof compileSchema>): Check {
  let check: Check | undefined;
  return (value) => {
    check ??= compileSchema(...args);
    return check(value);
  };
}

function describe(
  { instancePath, keyword, params, message, parentSchema, data }: ErrorObject,
  subject: string,
): string {
  const place = subject + instancePath.replaceAll("/", ".").slice(0, LIMITS.name_chars);
  if (keyword === "additionalProperties") {
    const meant = nearest(params.additionalProperty, Object.keys(parentSchema?.properties ?? {}));
    return `${place} has the unknown key ${quote(params.additionalProperty)}${meant ? ` (did you mean "${meant}"?)` : ""}`;
  }
  if (keyword === "enum") return `${place} must be one of ${quote(params.allowedValues)}, got ${quote(data)}`;
  return typeof data === "object" ? `${place} ${message}` : `${place} ${message}, got ${quote(data)}`;
}
