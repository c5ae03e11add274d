import { type Signal, signal } from "@preact/signals";
import { createSession, type Op, type Session } from "ripieno";
import type { DeletableStore } from "ripieno/stores";
import { captioner, playLesson } from "../lessons/lesson.ts";
import type { Controls } from "../run/controls.ts";
import type { Caption, Captioner, Run } from "../run/run.ts";
import { Selection } from "../run/selection.ts";
import { clip, isInterruption, ROOT } from "../run/words.ts";
import type { Models } from "./models.ts";
import type { RunRecord } from "./record.ts";
import { type Files, type Rules, rulesOf, sessionOptions } from "./session-options.ts";

interface Venue {
  models: Models;
  store: DeletableStore;
  /** Lists the run among the saved ones. */
  save(record: RunRecord): void;
}

/** One run of the page, and the session behind it. There is a session only once the user acts. */
export class Conductor implements Controls {
  readonly selection = new Selection();
  readonly record: Signal<RunRecord>;
  readonly prompt = signal("");
  readonly notice = signal("");
  readonly rules = signal<Rules | undefined>(undefined);
  /** Above 0 while the page itself may be about to attach a session, as after a lesson's crash. */
  readonly directing = signal(0);
  readonly captioner: Captioner | undefined;
  /** The user's own files. Once the journal has them, a session takes the journal's. */
  files: Files | undefined;
  /** Where those came from, if they can be saved back. */
  folder: FileSystemDirectoryHandle | undefined;
  readonly #venue: Venue;
  #session: Promise<Session> | undefined;
  #lesson: AbortController | undefined;

  constructor(
    readonly run: Run,
    record: RunRecord,
    venue: Venue,
  ) {
    this.record = signal(record);
    this.#venue = venue;
    const { lesson } = record;
    if (lesson) {
      run.scripted.value = true;
      const captionFor = captioner(lesson);
      const captions: Caption[] = [];
      let read = 0;
      this.captioner = ({ score }) => {
        for (const event of score.events.slice(read)) {
          const caption = captionFor(event);
          if (caption) captions.push(caption);
        }
        read = score.events.length;
        return captions;
      };
    }
    rulesOf(record).then((rules) => {
      this.rules.value ??= rules;
    }, run.report);
  }

  get isRunning(): boolean {
    return this.directing.value > 0 || this.run.working.value;
  }

  async send(text: string): Promise<unknown> {
    const { lesson, title } = this.record.value;
    if (!title) this.record.value = { ...this.record.value, title: clip(text, 60) };
    if (lesson && !this.run.begun.value && !this.#lesson) {
      this.#lesson = new AbortController();
      const { signal } = this.#lesson;
      return this.#direct(
        playLesson(lesson, {
          open: () => this.#reconnect(),
          prompt: text,
          signal,
          speed: this.run.player.speed.value,
        }),
      );
    }
    const session = await this.connect();
    const last = session.transcript().at(-1);
    // A prompt that got no answer is still in the transcript, and the model should not read it twice.
    if (session.state().run?.error && last?.type === "user" && last.text === text) {
      await session.submit({ type: "thread_rollback", numTurns: 1 }, ROOT);
    }
    return session.run(text);
  }

  async submit(op: Op, agent: string): Promise<unknown> {
    const session = await (this.run.unfinished.value && !this.#session ? this.resume() : this.connect());
    return session.submit(op, agent);
  }

  async stop(): Promise<void> {
    this.#lesson?.abort();
    await (await this.connect()).stop();
  }

  /** Goes on with a run that was cut off. Resolves once it is under way. */
  async resume(): Promise<Session> {
    const session = await this.connect();
    this.run.player.follow();
    session.resume().catch((error) => isInterruption(error) || this.run.report(error));
    return session;
  }

  /** Changes the limits, the roles or (with no change) the model, also in the middle of a run. */
  async change(fields: Partial<RunRecord>): Promise<void> {
    const record = { ...this.record.value, ...fields };
    const rules = await rulesOf(record);
    if (!record.remote && (record.lesson || this.#session)) {
      // The core checks every option. A wrong one must be refused before the run is let go of.
      // The trial gets no files, since it would spend seconds on recording a large folder.
      await (await createSession(await this.#options(record, {}))).close();
    }
    this.record.value = record;
    this.rules.value = rules;
    this.notice.value = rules.warnings.join("\n");
    if (this.run.begun.value) this.#venue.save(record);
    if (!this.#session) return;
    await this.#direct(this.#reconnect());
    if (this.run.unfinished.value) await this.resume();
  }

  async connect(): Promise<Session> {
    const session = await (this.#session ?? this.#reconnect());
    // One that has crashed, or lost its store to another tab, is restored.
    return this.run.live.value ? session : this.#reconnect();
  }

  /** Lets go of the session. The journal stays as it is. */
  async release(): Promise<void> {
    const session = await this.#session?.catch(() => undefined);
    this.#session = undefined;
    await session?.suspend().catch(() => {});
    this.run.unfollow();
  }

  #direct<T>(work: Promise<T>): Promise<T> {
    this.directing.value++;
    return work.finally(() => this.directing.value--);
  }

  #reconnect(): Promise<Session> {
    const previous = this.#session?.then((session) => session.suspend()).catch(() => {});
    const session = Promise.resolve(previous).then(() => this.#open());
    this.#session = session;
    session.catch(() => {
      if (this.#session === session) this.#session = undefined;
      this.#lesson = undefined;
    });
    return session;
  }

  async #open(): Promise<Session> {
    const { remote } = this.record.value;
    const session = remote
      ? await this.#openRemote(remote)
      : await createSession({ ...(await this.#options(this.record.value)), store: this.#venue.store });
    this.#venue.save(this.record.value);
    this.run.follow(session);
    return session;
  }

  #options(record: RunRecord, files = this.files): ReturnType<typeof sessionOptions> {
    const realModel = () => this.#venue.models.options();
    return sessionOptions(record, { files, speed: this.run.player.speed.value, realModel });
  }

  async #openRemote(remote: NonNullable<RunRecord["remote"]>): Promise<Session> {
    const { connect } = await import("ripieno/client");
    const { provider, baseUrl, key } = this.#venue.models.choice.value;
    // A key goes only to the server that it was typed for.
    const headers: Record<string, string> =
      provider === "remote" && baseUrl === remote.url && key ? { authorization: `Bearer ${key}` } : {};
    const session = await connect({
      ...remote,
      headers,
      onConnection: (status) => {
        this.notice.value = status === "reconnecting" ? "The connection was lost. Trying again…" : "";
      },
    });
    this.record.value = { ...this.record.value, remote: { url: remote.url, id: session.id } };
    return session;
  }
}
