// A stand-in for the user's home folder, with toolchains laid out as their installers do it.
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";
import { BUBBLEWRAP, RIPGREP, requireProgram } from "../../src/launcher/programs.js";
import { scratch, writeFiles } from "./system.ts";
import { sh } from "./workspace.ts";

/** In `files`, `~` stands for the home, a text that starts with `#!` is a program, and `-> target` is a link. */
export function addToHome(home, files) {
  for (const [path, template] of Object.entries(files)) {
    const [file, text] = [join(home, path), template.replaceAll("~", home)];
    mkdirSync(dirname(file), { recursive: true });
    if (text.startsWith("-> ")) symlinkSync(text.slice(3), file);
    else writeFiles(home, { [path]: text });
    if (text.startsWith("#!")) chmodSync(file, 0o755);
  }
}

/** Gives the home, and the variables of a user whose PATH starts with these folders of it. */
export function userHome(files, path = []) {
  const home = scratch();
  addToHome(home, files);
  const outside = [BUBBLEWRAP, RIPGREP].map((program) => dirname(requireProgram(program)));
  const managers = Object.keys(process.env).filter((name) => /^(XDG_|.*_(ROOT|HOME|DIR)$)/.test(name));
  const env = {
    ...Object.fromEntries(
      managers.filter((name) => name !== "TOOLWARD_HOME").map((name) => [name, undefined]),
    ),
    HOME: home,
    XDG_CACHE_HOME: dirname(cacheFolder()),
    PATH: [...path.map((folder) => join(home, folder)), "/usr/bin", "/bin", ...outside].join(":"),
  };
  return { home, env };
}

/** Builds a program in `prefix/bin` that prints `text`, with the help of a library in `prefix/lib`. */
export function compileProgram(prefix, name, text) {
  const sources = scratch({
    "library.c": `const char *text(void) { return "${text}"; }`,
    "main.c": "#include <stdio.h>\nconst char *text(void);\nint main(void) { puts(text()); }",
  });
  sh(
    sources,
    `mkdir -p ${prefix}/bin ${prefix}/lib && cc -shared -fPIC -o ${prefix}/lib/libtext.so library.c &&
     cc -o ${prefix}/bin/${name} main.c -L${prefix}/lib -ltext -Wl,-rpath,'$ORIGIN/../lib'`,
  );
}

/** Makes a Python that takes `prefix` for its installation, out of the system's. */
export function copyPython(prefix) {
  sh(
    "/",
    `python=$(realpath /usr/bin/python3); name=$(basename $python); mkdir -p ${prefix}/bin ${prefix}/lib/$name &&
     cd ${prefix} && cp $python bin/ && ln -s $name bin/python3 && ln -s /usr/lib/$name/* lib/$name/ &&
     cp --remove-destination /usr/lib/$name/os.py lib/$name/`,
  );
}
