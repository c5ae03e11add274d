// A rendered script as one run of bytes, for a file or a request body: two lengths, then the event
// offsets, the JSON and the streams.
export function packScript({ bytes, ends, index, expect }) {
  const json = Buffer.from(JSON.stringify({ index, expect }));
  const numbers = [Uint32Array.of(ends.length, json.length), ends];
  return Buffer.concat([...numbers.map(({ buffer }) => new Uint8Array(buffer)), json, bytes]);
}

export function unpackScript(packed) {
  const { buffer, byteOffset } = packed;
  const [events, jsonBytes] = new Uint32Array(buffer, byteOffset, 2);
  const jsonAt = 8 + events * 4;
  return {
    ...JSON.parse(new TextDecoder().decode(packed.subarray(jsonAt, jsonAt + jsonBytes))),
    ends: new Uint32Array(buffer, byteOffset + 8, events),
    bytes: new Uint8Array(buffer, byteOffset + jsonAt + jsonBytes, packed.length - jsonAt - jsonBytes),
  };
}
