// core-js ships no types. Its exports are only passed on to tools, so none are needed.
declare module "core-js-pure/*";
