import type { AgentDefinition } from '../../core/definition.ts';
import { AgentError } from '../../core/errors.ts';
import { viaJson } from '../../core/json.ts';
import type { Answer, PendingRequest } from '../../core/requests.ts';
import { memoryStore } from '../../journal/memory-store.ts';
import { type Agent, createAgent } from '../../session/agent.ts';
import type { Run, Session } from '../../session/api.ts';
import type { AgentOptions } from '../../session/options.ts';
import { OUTPUT_TOOL } from '../../session/output.ts';
import { family } from '../../session/profile.ts';
import { NO_SUCH_TOOL, type Scenario, type UserAction } from './scenario.ts';
import type { Trace } from './trace.ts';
import { type MortalStore, turns, USER_MESSAGE, World } from './world.ts';

/** An agent's options, less the two that a simulation supplies. */
export type SimulatedAgent<Context = unknown> = Omit<AgentOptions<Context>, 'model' | 'store'>;

const SESSION = 'simulated';

/** A simulation that has not come to rest by then is stuck. */
const PATIENCE_MS = 20_000;
const MAX_ROUNDS = 1000;

function answerTo({ kind }: PendingRequest, choice: 'accept' | 'remember' | 'deny'): Answer {
  if (choice === 'deny') return { type: 'deny', reason: 'Not now.' };
  if (kind === 'question') return { type: 'answer', text: 'The first one.' };
  if (kind === 'external' || (kind === 'uncertain' && choice === 'remember'))
    return { type: 'result', output: 'Done.' };
  return { type: 'approve', remember: choice === 'remember' };
}

/** Calls to a misspelt tool would run nothing, and so break no invariant. */
function checkNames(agent: AgentDefinition, { script }: Scenario): void {
  const members = family(agent);
  if (members.some(({ toolsets }) => toolsets?.length)) return;

  const known = [NO_SUCH_TOOL, OUTPUT_TOOL, ...members.flatMap(({ tools = {} }) => Object.keys(tools))];
  const calls = script.flatMap((turn) => (typeof turn === 'string' ? [] : (turn.calls ?? [])));
  const stray = calls.find(({ name }) => !known.includes(name));
  if (stray)
    throw new AgentError('invalid_config', `The scenario calls "${stray.name}", which is not a tool`);
}

class Simulation {
  readonly #options: SimulatedAgent;
  readonly #world: World;
  readonly #runs = new Set<Promise<void>>();
  #store = memoryStore();
  #process: { agent: Agent; session: Session; store: MortalStore };
  #messages = 0;

  constructor(options: SimulatedAgent, world: World) {
    this.#options = options;
    this.#world = world;
    this.#process = this.#boot();
  }

  async play(actions: readonly UserAction[]): Promise<void> {
    this.#say('send');
    for (const action of actions) {
      await (action.after === 'rest' ? this.#rest() : turns(action.after));
      if (this.#process.store.dead) await this.#restart('crash');
      await this.#act(action);
    }

    // The user then accepts whatever is asked, until nothing is.
    for (let round = 0; round < MAX_ROUNDS; round++) {
      await this.#rest();
      if (this.#process.store.dead) await this.#restart('crash');
      else if (!(await this.#answer({ pick: 0, choice: 'accept', twice: false }))) break;
    }

    const { trace } = this.#world;
    const { session, agent } = this.#process;
    trace.history.push(...(await session.history()));
    trace.messages = await session.messages();
    trace.status = (await session.summary()).status;
    await agent.close();
  }

  #boot(): { agent: Agent; session: Session; store: MortalStore } {
    const store = this.#world.connect(this.#store);
    const agent = createAgent({ ...this.#world.observed(this.#options), store, retry: { baseDelayMs: 0 } });
    return { agent, store, session: agent.session(SESSION) };
  }

  async #act(action: UserAction): Promise<void> {
    if (action.type === 'answer') await this.#answer(action);
    else if (action.type === 'interrupt') this.#watch(this.#process.session.submit({ type: 'interrupt' }));
    else if (action.type === 'send' || action.type === 'steer') this.#say(action.type);
    else await this.#restart(action.type);
  }

  #say(type: 'send' | 'steer'): void {
    const text = `${USER_MESSAGE} ${++this.#messages}.`;
    const run = this.#process.session.submit(type === 'send' ? { type, message: text } : { type, text });
    run.accepted.then(() => this.#world.trace.acknowledged.push(text)).catch(() => {});
    this.#watch(run);
  }

  async #answer({
    pick,
    choice,
    twice,
  }: Omit<Extract<UserAction, { type: 'answer' }>, 'after' | 'type'>): Promise<boolean> {
    const { session } = this.#process;
    const pending = await session.pending().catch(() => []);
    const request = pending[pick % pending.length];
    if (!request) return false;

    const answer = answerTo(request, choice);
    this.#world.trace.answers.push({ request, answer });
    this.#watch(session.resume({ [request.id]: answer }));
    if (twice) this.#watch(session.resume({ [request.id]: answer }));
    return true;
  }

  async #restart(how: 'crash' | 'restore'): Promise<void> {
    await this.#process.store.kill();
    await this.#process.agent.close();
    this.#process = this.#boot();

    if (how === 'restore') {
      const { session } = this.#process;
      const snapshot = viaJson(await session.snapshot());
      this.#world.trace.history.push(...(await session.history()));
      this.#store = memoryStore();
      this.#process = this.#boot();
      await this.#process.agent.restore(snapshot).catch((error: unknown) => {
        if (!this.#process.store.dead) throw error;
      });
    }
    this.#watch(this.#process.session.resume());
  }

  #watch(run: Run): void {
    const { trace } = this.#world;
    const watching = (async () => {
      try {
        for await (const event of run)
          trace.shown.push({ event, stored: trace.journal.at(-1)?.position ?? 0 });
      } catch (error) {
        if (!(error instanceof AgentError)) throw error; // A refusal is one of the things that can happen.
      }
    })();
    this.#runs.add(watching);
  }

  async #rest(): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      for (const watching of this.#runs) {
        await watching;
        this.#runs.delete(watching);
      }
      // A queued message can keep the session going after every run has ended.
      const { session, store } = this.#process;
      if (store.dead || (await store.info(SESSION))?.lease === undefined) return;
      this.#watch(session.resume());
    }
    throw new Error('The session never came to rest');
  }
}

/**
 * Runs an agent through a scenario on a scripted model and an in-memory store, then accepts all that is still
 * asked. Its tools really run, so give it harmless ones. Check the trace with `checkInvariants`.
 */
export async function simulate<Context = undefined>(
  options: SimulatedAgent<Context>,
  scenario: Scenario,
): Promise<Trace> {
  const agent = options as SimulatedAgent; // Context is opaque here.
  checkNames(agent, scenario);
  const trace: Trace = {
    permissions: options.permissions ?? {},
    permissionHook: false,
    requests: [],
    executions: [],
    answers: [],
    acknowledged: [],
    journal: [],
    writes: 0,
    history: [],
    shown: [],
    messages: [],
    status: 'running',
  };

  let timer: ReturnType<typeof setTimeout> | undefined;
  const patience = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
  const simulation = new Simulation(agent, new World(scenario, trace));
  await Promise.race([simulation.play(scenario.actions), patience]).finally(() => clearTimeout(timer));
  return trace;
}
