// Bundles the page into the Python package, so that installing Gatewright needs no Node.
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "../src/gatewright/review/static";
const libraries = ["preact", "@preact/signals", "@preact/signals-core"];
const notice = "/* Built from frontend/ by `npm run build`. See also LICENSES.txt. */";

await build({
  entryPoints: { app: "src/main.tsx" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome116", "firefox125", "safari17"],
  banner: { js: notice, css: notice },
});
for (const name of ["index.html", "icon.svg"]) await copyFile(`src/${name}`, `${outdir}/${name}`);
const licences = libraries.map(
  async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`,
);
await writeFile(`${outdir}/LICENSES.txt`, (await Promise.all(licences)).join("\n\n"));
