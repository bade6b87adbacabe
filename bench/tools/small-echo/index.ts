export { execute } from "../echo/index.ts";
