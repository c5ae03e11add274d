import { describe, RipienoError } from "./error.ts";

/** A JSON Schema. */
export type JsonSchema = { readonly [keyword: string]: unknown };

interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

type Checked<T> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> };

/** What Ripieno uses of a Standard Schema (standardschema.dev), such as zod's, valibot's or ArkType's. */
export interface StandardSchema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-2020-12" }) => JsonSchema };
  };
}

export type Schema = StandardSchema | JsonSchema;

/** The type of a value that passed schema `S`, or `Otherwise` for a plain JSON Schema. */
export type SchemaOutput<S, Otherwise = unknown> = S extends {
  readonly "~standard": { readonly types?: infer Types };
}
  ? NonNullable<Types> extends { readonly output: infer Output }
    ? Output
    : Otherwise
  : Otherwise;

export function isStandard(schema: unknown): schema is StandardSchema {
  return (schema as Partial<StandardSchema> | undefined)?.["~standard"] !== undefined;
}

/** The schema as a model reads it. `owner` names it in an error. */
export function toJsonSchema(schema: Schema | undefined, owner: string): JsonSchema | undefined {
  try {
    if (!isStandard(schema)) {
      // A bare `{ city: z.string() }` would be a JSON Schema that accepts anything.
      const isShape = typeof schema?.type !== "string" && Object.values(schema ?? {}).some(isStandard);
      if (isShape) throw "wrap its fields, as in z.object({...})";
      return schema;
    }
    const converter = schema["~standard"].jsonSchema;
    if (!converter) throw "its library has no Standard JSON Schema (zod has from 4.2)";
    const { $schema: _, ...rest } = converter.input({ target: "draft-2020-12" });
    return rest;
  } catch (cause) {
    throw new RipienoError("invalid_config", `${owner} cannot become JSON Schema: ${describe(cause)}`, {
      cause,
    });
  }
}

/** The value that the schema's library makes of `value`. Throws the issues as one message. */
export async function validate(schema: StandardSchema, value: unknown): Promise<unknown> {
  const checked = await schema["~standard"].validate(value);
  if (!checked.issues) return checked.value;
  const lines = checked.issues.map(({ path = [], message }) => {
    const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
    return `${keys.join(".") || "value"}: ${message}`;
  });
  throw new Error(lines.join("; "));
}
