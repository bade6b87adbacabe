// P6

export function checkFiles({ looks }, hold) {
  for (const { plan, what, expected, found } of looks) {
    const wrong = Object.keys({ ...expected, ...found })
      .filter((path) => found[path] !== expected[path])
      .map((path) => `${path} is ${found[path] ?? "missing"}, for ${expected[path] ?? "nothing"}`);
    hold(wrong.length === 0, `${plan}: in ${what}, ${wrong.slice(0, 5).join("; ")}`);
  }
}
