// These files ship no types. Their exports are only passed on to tools, so none are needed.
declare module "core-js-pure/*";
declare module "undici/lib/*";
declare module "html-encoding-sniffer";
