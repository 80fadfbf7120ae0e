// Unpacks the columns that follow the page. src/export/html.h describes them.

/** @param {Element} element */
async function unpack(element) {
  const text = atob(element.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  element.remove();
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export function readColumns() {
  const elements = document.querySelectorAll('script[type="application/gzip"]');
  return Promise.all(Array.from(elements, unpack));
}

/** @param {Uint8Array} bytes */
export function varints(bytes) {
  let count = 0;
  for (let i = 0; i < bytes.length; i++) count += 1 - (bytes[i] >> 7);
  const numbers = new Float64Array(count);
  for (let i = 0, at = 0, scale = 1; i < bytes.length; i++) {
    numbers[at] += (bytes[i] & 127) * scale;
    if (bytes[i] > 127) {
      scale *= 128;
    } else {
      scale = 1;
      at++;
    }
  }
  return numbers;
}

/** Turns zigzag differences into their running sum. @param {Float64Array} codes */
export function accumulate(codes) {
  for (let i = 0, sum = 0; i < codes.length; i++) {
    const code = codes[i];
    codes[i] = sum += code % 2 ? -(code + 1) / 2 : code / 2;
  }
  return codes;
}

/** Undoes tt_rising_code. @param {Float64Array} codes */
export function risingIndexes(codes) {
  for (let i = 0, next = 0; i < codes.length; i++) {
    const rises = codes[i] & 1;
    codes[i] = (codes[i] >>> 1) + (rises ? next : 0);
    if (rises) next = codes[i] + 1;
  }
  return codes;
}
