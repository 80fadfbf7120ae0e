// Which functions a search finds.
/** @import { Fn } from "./recording.js" */

/** Plain text, since names are full of `*`, `(` and `[`, unless it is written /like this/.
 * @param {string} query @returns {(name: string) => boolean} */
function matcherOf(query) {
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1), "i");
      return (name) => pattern.test(name);
    } catch {
      // Then it is text.
    }
  }
  const text = query.toLowerCase();
  return (name) => name.toLowerCase().includes(text);
}

/** A mark for each function; null without a query.
 * @param {Fn[]} functions @param {number} root @param {string} query */
export function findFunctions(functions, root, query) {
  if (!query.trim()) return null;
  const matches = matcherOf(query.trim());
  return Uint8Array.from(functions, ({ name }, fn) => Number(fn !== root && matches(name)));
}
