// The texts that the mock and the job agree on.
export const marker = (key) => `@@${key}@@`;

const line = '\nconst value = lookup("some key", options); // a line of tool output';

/** ASCII text of `bytes` length with the quotes and newlines that real tool output has. */
export function filler(bytes, head) {
  const text = head.padEnd(bytes, line);
  // Reading a character flattens the rope here, not inside the runtime being measured.
  text.charCodeAt(0);
  return text;
}
