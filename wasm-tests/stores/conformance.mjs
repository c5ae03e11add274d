// What every store must do. It runs unchanged in Node, Deno, Bun, Chromium and workerd, so it imports nothing.
// A case gets `open(name)`. Two stores of one name stand for two tabs or processes.

async function linesOf(store) {
  const lines = [];
  for await (const line of await store.read()) lines.push(line);
  return lines;
}

function same(actual, expected) {
  const [left, right] = [actual, expected].map((value) => JSON.stringify(value));
  if (left !== right) throw new Error(`expected ${right?.slice(0, 200)}, got ${left?.slice(0, 200)}`);
}

const outcome = async (use) => {
  try {
    await use();
    return "ok";
  } catch (error) {
    return error.code ?? String(error);
  }
};

export const cases = {
  async "a new store is empty"(open) {
    same(await linesOf(open("a")), []);
  },

  async "lines come back in order, also to another reader"(open) {
    const store = open("a");
    const lines = Array.from({ length: 150 }, (_, index) => `{"n":${index}}`);
    for (let at = 0; at < lines.length; at += 3) await store.append(lines.slice(at, at + 3), at);
    same(await linesOf(store), lines);
    same(await linesOf(open("a")), lines);
  },

  async "text is kept exactly"(open) {
    const lines = [
      '"é 中 😀 \u2028 \u2029 \u0085 \ufeff"',
      "'); DROP TABLE x; --",
      " padded\t",
      '"\\n"',
      "007",
      "1e3",
    ];
    for (const [at, line] of lines.entries()) await open("a").append([line], at);
    same(await linesOf(open("a")), lines);
  },

  async "lines far larger than a SQLite row are kept whole"(open) {
    // The odd offset puts a surrogate pair across every even boundary.
    const lines = [`"${"😀".repeat(1_300_000)}"`, "small", "中".repeat(1_700_000)];
    await open("a").append(lines, 0);
    await open("a").append(["after"], 3);
    same(await linesOf(open("a")), [...lines, "after"]);
  },

  async "an append with the wrong count is rejected and adds nothing"(open) {
    const store = open("a");
    same(await outcome(() => store.append(["x"], 1)), "store_error");
    await store.append(["a", "b"], 0);
    for (const stored of [0, 1, 3]) same(await outcome(() => store.append(["x"], stored)), "store_error");
    await store.append(["c"], 2);
    same(await linesOf(store), ["a", "b", "c"]);
  },

  async "an empty append checks the count and adds nothing"(open) {
    const store = open("a");
    await store.append([], 0);
    await store.append(["a"], 0);
    await store.append([], 1);
    same(await outcome(() => store.append([], 0)), "store_error");
    same(await linesOf(store), ["a"]);
  },

  async "a writer that has fallen behind is rejected until it reads again"(open) {
    const [first, second] = [open("a"), open("a")];
    await first.append(["a"], 0);
    await linesOf(second);
    await second.append(["b"], 1);
    same(await outcome(() => first.append(["x"], 1)), "store_error");
    await first.append(["c"], (await linesOf(first)).length);
    same(await linesOf(second), ["a", "b", "c"]);
  },

  async "of writers that race, exactly one wins"(open) {
    const stores = Array.from({ length: 6 }, () => open("a"));
    const winners = [];
    for (let round = 0; round < 10; round++) {
      const outcomes = await Promise.all(
        stores.map((store, who) => outcome(() => store.append([`${who}`], round))),
      );
      same(outcomes.toSorted(), ["ok", ...Array(5).fill("store_error")]);
      winners.push(`${outcomes.indexOf("ok")}`);
    }
    same(await linesOf(open("a")), winners);
  },

  async "names keep stores apart"(open) {
    await open("a").append(["in a"], 0);
    await open("a_b").append(["in a_b"], 0);
    same([await linesOf(open("a")), await linesOf(open("a_b"))], [["in a"], ["in a_b"]]);
  },

  async "deleting empties one store, fences its writer, and frees its name"(open) {
    const writer = open("a");
    await writer.append(["a"], 0);
    await open("b").append(["b"], 0);
    await open("a").delete();
    await open("never").delete();
    same(await outcome(() => writer.append(["late"], 1)), "store_error");
    same([await linesOf(open("a")), await linesOf(open("b"))], [[], ["b"]]);
    await open("a").append(["again"], 0);
    same(await linesOf(writer), ["again"]);
  },
};

/** For the stores that come in sets. */
export async function listsItsStores(set) {
  same(await set.list(), []);
  const names = ["../up", "A", "a", "a b/ü", "z.jsonl"];
  for (const name of names.toReversed()) {
    await set.open(name).append([name], 0);
    await set.open(name).append(["more"], 1);
  }
  await linesOf(set.open("only read"));
  same(await set.list(), names);
  for (const name of names) same(await linesOf(set.open(name)), [name, "more"]);
  await set.open("a").delete();
  same(await set.list(), ["../up", "A", "a b/ü", "z.jsonl"]);
}
