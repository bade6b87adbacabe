// The classes that Node itself uses. The build gives them the files of ./undici in place of Node.

// It defines what a body is, which request.js needs as it loads.
import "undici/lib/web/fetch/response.js";

export { FormData } from "undici/lib/web/fetch/formdata.js";
export { Headers } from "undici/lib/web/fetch/headers.js";
export { Request } from "undici/lib/web/fetch/request.js";
export { Response } from "undici/lib/web/fetch/response.js";
