import type { Agent, Envelope, Field, Pipeline, Project } from "./agents-model";
import type { Resolved, Settings } from "./agents-model";
import type { StoreChannel } from "./channel";
import { wholeReset } from "./collection";
import { data, type Fields, known } from "./request";
import type { Issue, RenderedPhase } from "./results";
import type { At, MergePatch } from "./values";

/**
 * The configuration of a tool that runs coding agents: settings, projects, roster and pipelines.
 *
 * A `project` is an id or a path. It picks the project's own list, if its flag is on.
 */
export class Agents {
  readonly projects: Projects;
  readonly #channel: StoreChannel;

  /** @internal */
  constructor(channel: StoreChannel) {
    channel.read("agents.describe");
    this.#channel = channel;
    this.projects = new Projects(channel);
  }

  settings(): Settings;
  settings<Path extends string>(path: Path): At<Settings, Path>;
  settings(path?: string): unknown {
    return this.#channel.read("agents.settings", { path });
  }

  /** Merges objects and sets every other value, `null` included. Gives the settings. */
  async patchSettings(patch: MergePatch<Settings>): Promise<Settings> {
    return this.#channel.write("agents.patch_settings", { patch: data(patch) });
  }

  patchSettingsSync(patch: MergePatch<Settings>): Settings {
    return this.#channel.writeSync("agents.patch_settings", { patch: data(patch) });
  }

  roster(project?: string): KitList<Agent> {
    return new KitList(this.#channel, "agents.roster", project);
  }

  pipelines(project?: string): KitList<Pipeline> {
    return new KitList(this.#channel, "agents.pipelines", project);
  }

  /** Renders the prompts of a pipeline's agent phases, and runs nothing. */
  dryRun(pipeline: string, request: string, project?: string): RenderedPhase[] {
    return this.#channel.read("agents.dry_run", { key: pipeline, request, project });
  }

  /** As `dryRun`, for a pipeline that is not saved. */
  dryRunDraft(pipeline: Pipeline, request: string, project?: string): RenderedPhase[] {
    return this.#channel.read("agents.dry_run_draft", {
      pipeline: data(pipeline),
      request,
      project,
    });
  }

  /** The names of the gates that a phase can have. */
  gates(): string[] {
    return this.#channel.read("agents.gates");
  }

  /** One consistent snapshot of what an engine needs to run a pipeline. */
  async resolve(pipeline: string, project: string): Promise<Resolved> {
    return this.#channel.write("agents.resolve", { key: pipeline, project });
  }

  resolveSync(pipeline: string, project: string): Resolved {
    return this.#channel.writeSync("agents.resolve", { key: pipeline, project });
  }

  envelopeKinds(): string[] {
    return this.#channel.read("agents.envelope_kinds");
  }

  envelope(kind: string, customFields: readonly Field[] = []): Envelope {
    const fields = { kind, customFields: data(customFields) };
    return {
      ...this.#channel.read<Envelope>("agents.envelope", fields),
      parse: (reply) => this.#channel.read("agents.parse_reply", { ...fields, reply }),
    };
  }

  /** Whether the agent may write a path, which is relative to the project. */
  mayWrite(agent: Agent, project: Project, path: string): boolean {
    const fields = { agent: data(agent), project: data(project), path };
    return this.#channel.read("agents.may_write", fields);
  }
}

export class Projects {
  readonly #channel: StoreChannel;

  /** @internal */
  constructor(channel: StoreChannel) {
    this.#channel = channel;
  }

  list(): Project[] {
    return this.#channel.read("agents.projects.list");
  }

  /** Fails with `not_found`. */
  get(project: string): Project {
    return this.#channel.read("agents.projects.get", { project });
  }

  /** Adds a git repository. Adding one twice gives the same project. */
  async add(path: string, options?: { name?: string }): Promise<Project> {
    return this.#channel.write("agents.projects.add", { path, ...known(options, "name") });
  }

  addSync(path: string, options?: { name?: string }): Project {
    return this.#channel.writeSync("agents.projects.add", { path, ...known(options, "name") });
  }

  async save(project: Project): Promise<Project> {
    return this.#channel.write("agents.projects.save", { item: data(project) });
  }

  saveSync(project: Project): Project {
    return this.#channel.writeSync("agents.projects.save", { item: data(project) });
  }

  async patch(project: string, patch: MergePatch<Project>): Promise<Project> {
    return this.#channel.write("agents.projects.patch", { project, patch: data(patch) });
  }

  patchSync(project: string, patch: MergePatch<Project>): Project {
    return this.#channel.writeSync("agents.projects.patch", { project, patch: data(patch) });
  }

  async remove(project: string): Promise<Project> {
    return this.#channel.write("agents.projects.remove", { project });
  }

  removeSync(project: string): Project {
    return this.#channel.writeSync("agents.projects.remove", { project });
  }

  /** Writes the project's settings into its repository, and gives the file's path. */
  async export(project: string): Promise<string> {
    return this.#channel.write("agents.projects.export", { project });
  }

  exportSync(project: string): string {
    return this.#channel.writeSync("agents.projects.export", { project });
  }

  /** Adds a repository with the settings that were exported into it. */
  async import(path: string): Promise<Project> {
    return this.#channel.write("agents.projects.import", { path });
  }

  importSync(path: string): Project {
    return this.#channel.writeSync("agents.projects.import", { path });
  }
}

/** The agents or the pipelines of one scope. A key that none has is `not_found`. */
export class KitList<T> {
  readonly #channel: StoreChannel;
  readonly #call: (verb: string, fields?: Fields) => [string, Fields];

  /** @internal */
  constructor(channel: StoreChannel, subject: string, project?: string) {
    this.#channel = channel;
    this.#call = (verb, fields) => [`${subject}.${verb}`, { project, ...fields }];
  }

  list(): T[] {
    return this.#channel.read(...this.#call("list"));
  }

  get(key: string): T {
    return this.#channel.read(...this.#call("get", { key }));
  }

  /** What `save` would find, without saving. Only errors block a save. */
  validate(item: unknown): Issue[] {
    const call = this.#call("validate", { item: data(item) });
    return this.#channel.read<{ issues: Issue[] }>(...call).issues;
  }

  hasOwnList(): boolean {
    return this.#channel.read(...this.#call("has_own_list"));
  }

  async save(item: T): Promise<T> {
    return this.#channel.write(...this.#call("save", { item: data(item) }));
  }

  saveSync(item: T): T {
    return this.#channel.writeSync(...this.#call("save", { item: data(item) }));
  }

  /** Removing an agent that a pipeline uses is a `conflict`, unless forced. */
  async remove(key: string, options?: { force?: boolean }): Promise<T> {
    return this.#channel.write(...this.#call("remove", { key, ...known(options, "force") }));
  }

  removeSync(key: string, options?: { force?: boolean }): T {
    return this.#channel.writeSync(...this.#call("remove", { key, ...known(options, "force") }));
  }

  async duplicate(key: string): Promise<T> {
    return this.#channel.write(...this.#call("duplicate", { key }));
  }

  duplicateSync(key: string): T {
    return this.#channel.writeSync(...this.#call("duplicate", { key }));
  }

  /** Puts one built-in back as it is shipped. */
  async resetItem(key: string): Promise<T> {
    return this.#channel.write(...this.#call("reset_item", { key }));
  }

  resetItemSync(key: string): T {
    return this.#channel.writeSync(...this.#call("reset_item", { key }));
  }

  /** Replaces the whole list with the built-ins. */
  async reset(...none: []): Promise<T[]> {
    return this.#channel.write(...this.#call(wholeReset(none)));
  }

  resetSync(...none: []): T[] {
    return this.#channel.writeSync(...this.#call(wholeReset(none)));
  }
}
