// The part of node:zlib that just-bash imports, for hosts that lack it.
import { gzipSync as compress, Gunzip } from "fflate";

export const constants = { Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: 6 };

// Deflate expands at most about a thousandfold, so one slice overshoots the limit by 4 MB at most.
const sliceBytes = 4096;

export function gzipSync(bytes, { level, maxOutputLength } = {}) {
  const output = compress(bytes, { level });
  checkLength(output.length, maxOutputLength);
  return output;
}

export function gunzipSync(bytes, { maxOutputLength } = {}) {
  const parts = [];
  let length = 0;
  const stream = new Gunzip((part) => {
    length += part.length;
    checkLength(length, maxOutputLength);
    parts.push(part);
  });
  for (let at = 0; at < bytes.length; at += sliceBytes) {
    stream.push(bytes.subarray(at, at + sliceBytes), at + sliceBytes >= bytes.length);
  }
  const output = new Uint8Array(length);
  let offset = 0;
  for (const part of parts) {
    output.set(part, offset);
    offset += part.length;
  }
  return output;
}

function checkLength(length, limit = Number.POSITIVE_INFINITY) {
  if (length <= limit) return;
  throw Object.assign(new RangeError(`output is larger than ${limit} bytes`), {
    code: "ERR_BUFFER_TOO_LARGE",
  });
}
