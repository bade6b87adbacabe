import { z } from "zod";

const text = z.union([z.string().min(1), z.number()]).transform(String);

/** Most servers need none of this: Toolward finds their authorization server and registers itself there. */
export const oauthSchema = z
  .strictObject({
    client_id: text
      .optional()
      .describe("A client that you have registered, or the https address of a client's metadata."),
    client_secret: text.optional(),
    auth_method: z
      .enum(["client_secret_basic", "client_secret_post"])
      .optional()
      .describe("How the secret is sent. Default: in a header, where the authorization server offers that."),
    private_key_file: text
      .optional()
      .describe("A PEM key with which the client signs, in place of a secret."),
    grant: z
      .enum(["authorization_code", "client_credentials"])
      .default("authorization_code")
      .describe("`client_credentials` logs in as the client itself, with no browser."),
    scope: text.optional().describe("What to ask for, with spaces between. Default: what the server names."),
    issuer: text.optional().describe("The only authorization server that may be used."),
    callback_port: z
      .int()
      .min(1)
      .max(65_535)
      .optional()
      .describe("For a client whose redirect address is registered with a fixed port."),
  })
  .refine(
    ({ client_id, client_secret, private_key_file }) => client_id || !(client_secret ?? private_key_file),
    "a secret or key needs its client_id",
  )
  .refine(
    ({ grant, client_secret, private_key_file }) =>
      grant !== "client_credentials" || (client_secret ?? private_key_file),
    "client_credentials needs a client_secret or a private_key_file",
  );

export type OAuthConfig = z.output<typeof oauthSchema>;
