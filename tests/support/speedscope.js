// speedscope.js CHROMIUM FILE...: opens each file in speedscope's release build, and prints what
// speedscope saves of them, in its own format, as one JSON array.
import { readFile } from "node:fs/promises";
import process from "node:process";
import { URL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, ...files] = process.argv.slice(2);
const app = new URL("../../node_modules/speedscope/dist/release/index.html", import.meta.url);

async function load(context, file) {
  const page = await context.newPage();
  const failure = new Promise((_, reject) => {
    page.on("dialog", (dialog) => reject(new Error(`${file}: ${dialog.message()}`)));
    page.on("console", (message) => {
      if (message.text().startsWith("Failed to load format")) {
        reject(new Error(`${file}: ${message.text()}`));
      }
    });
  });
  await page.goto(app.href);
  await page.setInputFiles("input[type=file]", file);
  await Promise.race([page.getByText("Left Heavy").waitFor(), failure]);
  const saving = page.waitForEvent("download");
  await page.getByText("Export").dispatchEvent("click");
  const saved = JSON.parse(await readFile(await (await saving).path(), "utf8"));
  await page.close();
  return saved;
}

const browser = await chromium.launch({
  executablePath,
  args: ["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND"],
});
try {
  const context = await browser.newContext({ offline: true, viewport: { width: 800, height: 200 } });
  context.setDefaultTimeout(60_000);
  const saved = [];
  for (const file of files) saved.push(await load(context, file));
  process.stdout.write(JSON.stringify(saved));
} finally {
  await browser.close();
}
