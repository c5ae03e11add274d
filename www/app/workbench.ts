import { signal } from "@preact/signals";
import type { Limits } from "ripieno";
import { indexedDbStores, memoryStores, type StoreSet } from "ripieno/stores";
import { firstLesson, type Lesson, lessons } from "../lessons/lesson.ts";
import { sendPrompt } from "../run/controls.ts";
import { Run } from "../run/run.ts";
import { lastIndexUpTo, latest } from "../run/sorted.ts";
import { Conductor } from "./conductor.ts";
import { type ModelChoice, Models } from "./models.ts";
import { newRecord, type RunRecord } from "./record.ts";
import type { Files } from "./session-options.ts";
import { recall, recallAll, remember } from "./storage.ts";

const FORGETFUL =
  "This browser refuses storage, so runs last only until the page is closed. Save the ones that you need.";

/** The page's runs: which are saved, which is shown, and how new ones come about. */
export class Workbench {
  readonly models = new Models();
  readonly current = signal<Conductor | undefined>(undefined);
  readonly records = signal(recallAll<RunRecord>("run.").sort((a, b) => a.created - b.created));
  readonly #open = new Map<string, Conductor>();
  #stores: StoreSet = indexedDbStores();
  #speed = 1;

  /** Shows what this tab showed before a reload, or else the lesson in the link, or else a new run. */
  async start(link: URLSearchParams): Promise<void> {
    const stored = await this.#stores.list().catch(() => undefined);
    if (!stored) this.#stores = memoryStores();
    this.#speed = Number(link.get("speed")) > 0 ? Number(link.get("speed")) : 1;
    const lesson = lessons.find(({ id }) => id === link.get("lesson"));
    const shown = this.records.value.find(({ id }) => id === recall("current", "sessionStorage"));
    const fresh = async (): Promise<Conductor> => (lesson ? this.openLesson(lesson) : this.create());
    const conductor = await (shown && (!lesson || lesson.id === shown.lesson?.id)
      ? this.open(shown)
      : fresh()
    ).catch(async (error) => {
      const instead = await fresh();
      instead.run.report(error);
      return instead;
    });
    if (!stored) conductor.notice.value = FORGETFUL;
  }

  /** A run with nothing in it yet, on the chosen model. */
  async create(files?: Files): Promise<Conductor> {
    const { provider, baseUrl, name } = this.models.choice.value;
    if (provider === "scripted" && !files) return this.openLesson(firstLesson);
    const remote = provider === "remote" && !files && { remote: { url: baseUrl, ...(name && { id: name }) } };
    const conductor = await this.open(newRecord({ ...remote }));
    conductor.files = files;
    return conductor;
  }

  /** The shown lesson from its start, or else a new run. */
  renew(): Promise<Conductor> {
    const lesson = this.current.value?.record.value.lesson;
    return lesson && this.models.choice.value.provider === "scripted"
      ? this.openLesson(lesson)
      : this.create();
  }

  async openLesson(lesson: Lesson): Promise<Conductor> {
    const conductor = await this.open(newRecord({ lesson }));
    conductor.prompt.value = lesson.prompt;
    conductor.selection.tab.value = "lessons";
    return conductor;
  }

  async open(record: RunRecord): Promise<Conductor> {
    const conductor = this.#open.get(record.id) ?? (await this.#load(record));
    const before = this.current.value;
    if (before && before !== conductor) {
      if (before.run.player.mode.value === "playing") before.run.player.pause();
      // A run at work goes on out of sight. Any other can be read from its store again.
      if (!before.isRunning || before.record.value.remote) void this.#close(before);
    }
    conductor.run.player.speed.value = before?.run.player.speed.value ?? this.#speed;
    this.current.value = conductor;
    remember("current", record.id, "sessionStorage");
    return conductor;
  }

  /** Keeps a journal that came from a file, and shows it. */
  async adopt(journal: string | string[], title: string): Promise<Conductor> {
    const run = await Run.open(journal);
    if (run.lastSeq.value === 0) throw new Error(`${title} holds no run.`);
    const prompt = run.score.prompts[0]?.item.text;
    const lesson = run.scripted.value ? lessons.find((known) => known.prompt === prompt) : undefined;
    const record = newRecord({ title, imported: true, ...(lesson && { lesson }) });
    await this.#stores.open(record.id).append([...run.replay.journal()], 0);
    this.#save(record);
    await this.#load(record, run);
    return this.open(record);
  }

  /**
   * A second run that shares the shown one's journal up to the cursor, and goes on from there. With a
   * changed prompt it shares only what came before that prompt.
   */
  async branch(from: Conductor, prompt: string, limits: Partial<Limits>): Promise<void> {
    const { imported, remote, ...parent } = from.record.value;
    if (!parent.lesson) this.models.options();
    const { score, player, replay } = from.run;
    let seq = player.cursor.value;
    const asked = latest(score.prompts, seq) ?? score.prompts[0];
    const again = !asked || asked.seq > seq || prompt !== asked.item.text;
    if (again && asked) seq = lastIndexUpTo(score.events, asked.line - 1, (event) => event.line) + 1;

    const siblings = this.records.value.filter(({ family }) => family === parent.family);
    const number = Math.max(0, ...siblings.map(({ branch }) => branch ?? 0)) + 1;
    const record = newRecord({ ...parent, branch: number, limits: { ...parent.limits, ...limits } });
    const lines: string[] = [];
    for await (const line of await replay.branch(seq).read()) lines.push(line);
    await this.#stores.open(record.id).append(lines, 0);
    this.#save(record);
    const conductor = await this.open(record);
    conductor.folder = from.folder;
    if (again) {
      conductor.prompt.value = prompt;
      void sendPrompt(conductor.run, conductor, conductor.prompt);
    } else if (conductor.run.unfinished.value) await conductor.resume();
  }

  /** Makes `choice` the model of new runs, and of the shown run if that is on a real model. */
  async choose(choice: ModelChoice): Promise<void> {
    const shown = this.current.value as Conductor;
    const { lesson, imported, remote, limits, roles } = shown.record.value;
    this.models.choose(choice);
    shown.run.problem.value = "";
    const local = choice.provider !== "scripted" && choice.provider !== "remote";
    if (choice.provider === "scripted" ? lesson : imported && local) return;
    if (local && !lesson && !remote) return shown.change({});
    if (
      choice.provider === "remote" &&
      remote?.url === choice.baseUrl &&
      (!choice.name || choice.name === remote.id)
    ) {
      await shown.release();
      await shown.connect();
      return;
    }
    const next = await this.create();
    next.prompt.value = shown.prompt.value || next.prompt.value;
    if (local) await next.change({ ...(limits && { limits }), ...(roles && { roles }) });
  }

  async remove(record: RunRecord): Promise<void> {
    const conductor = this.#open.get(record.id);
    if (conductor === this.current.value) await this.create();
    if (conductor) await this.#close(conductor);
    await this.#stores.open(record.id).delete();
    remember(`run.${record.id}`, undefined);
    this.records.value = this.records.value.filter(({ id }) => id !== record.id);
  }

  isRunning({ id }: RunRecord): boolean {
    return this.#open.get(id)?.isRunning ?? false;
  }

  async #load(record: RunRecord, read?: Run): Promise<Conductor> {
    const store = this.#stores.open(record.id);
    const run = read ?? (await Run.open(await store.read()));
    const conductor = new Conductor(run, record, { models: this.models, store, save: this.#save });
    this.#open.set(record.id, conductor);
    if (record.remote) conductor.connect().catch(run.report);
    return conductor;
  }

  #close(conductor: Conductor): Promise<void> {
    this.#open.delete(conductor.record.value.id);
    return conductor.release();
  }

  readonly #save = (record: RunRecord): void => {
    const records = this.records.value;
    const known = records.some(({ id }) => id === record.id);
    this.records.value = known
      ? records.map((old) => (old.id === record.id ? record : old))
      : [...records, record];
    const shown = this.current.value;
    if (!remember(`run.${record.id}`, record) && shown) shown.notice.value = FORGETFUL;
  };
}
