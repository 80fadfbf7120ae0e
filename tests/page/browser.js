// Drives a page in Chromium for support/page.py. Each line in is an action, and each line out is
// what the page shows after it.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const BOX_HEIGHT = 20;
const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
});
const page = await browser.newPage({ viewport: { width: 1200, height: 1100 } });
let faults, requests;
page.on("pageerror", (error) => faults.push(String(error)));
page.on("console", (message) => faults.push(message.text()));
page.on("request", (request) => requests.push(request.url()));

async function pointAt(selector, share, y) {
  const box = await page.locator(selector).boundingBox();
  await page.mouse.move(box.x + share * box.width, box.y + y);
}

const actions = {
  async open(url) {
    [faults, requests] = [[], []];
    await page.mouse.move(0, 0);
    await page.goto(url);
    await page.waitForFunction(() => {
      const { hidden, textContent } = document.getElementById("loading");
      return hidden || !textContent.startsWith("Reading");
    });
  },
  hover: (share, row) => pointAt("#flame-canvas", share, (row + 0.5) * BOX_HEIGHT),
  async zoom(share, row) {
    await actions.hover(share, row);
    await page.mouse.down();
    await page.mouse.up();
  },
  async drag(from, to) {
    await pointAt("#timeline", from, 10);
    await page.mouse.down();
    await pointAt("#timeline", to, 10);
    await page.mouse.up();
  },
  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
  click: (selector) => page.click(selector),
  fill: (selector, text) => page.fill(selector, text),
  pick: (label) => page.selectOption("#threads", { label }),
  resize: (width, height) => page.setViewportSize({ width, height }),
  async prefer(colorScheme) {
    await page.emulateMedia({ colorScheme });
    await page.waitForFunction(
      (dark) => document.documentElement.classList.contains("dark") === dark,
      colorScheme === "dark",
    );
  },
};

async function look() {
  // What an event of this frame asks for is drawn in the next.
  await new Promise(requestAnimationFrame);
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const all = (selector, root = document) =>
    [...root.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const texts = (selector) => all(selector).map((element) => element.textContent.trim());
  const number = (text) => (text ? Number(text.replace(/\D/g, "")) : null);
  const rows = (id) =>
    all(`#${id} .row`).map((row) => [
      row.querySelector(".name").textContent,
      ...all(".weight", row).map((cell) => number(cell.title)),
    ]);
  const canvas = document.getElementById("flame-canvas");
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  if (canvas.width) copy.drawImage(canvas, -canvas.width >> 1, -30); // The middle of row 1.
  const { scrollWidth, clientWidth } = document.documentElement;
  return {
    ...Object.fromEntries(["functions", "callers", "callees"].map((id) => [id, rows(id)])),
    ...Object.fromEntries(
      ["selected", "zoomed", "matched"].map((id) => [id, number(all(`#${id}`)[0]?.title)]),
    ),
    box: Object.fromEntries([
      ...texts("#tooltip .name").map((name) => ["name", name]),
      ...texts("#tooltip .source").filter(Boolean).map((source) => ["source", source]),
      ...all("#tooltip [class*=exact-]").map((cell) => [
        cell.className.split("-")[1],
        number(cell.textContent),
      ]),
    ]),
    text: document.body.innerText,
    legend: texts(".legend li"),
    notes: texts("#note-list li"),
    threads: [...document.querySelectorAll("option")].map((option) => option.text),
    range: ["from", "to"].map((id) => document.getElementById(id).value),
    colour: [...copy.getImageData(0, 0, 1, 1).data],
    overflows: scrollWidth > clientWidth,
    markup: all("img, iframe, a").length,
  };
}

for await (const line of createInterface({ input: process.stdin })) {
  const [action, ...operands] = JSON.parse(line);
  await actions[action](...operands);
  console.log(JSON.stringify({ ...(await page.evaluate(look)), faults, requests }));
}
await browser.close();
