import type { Model } from '../core/model.ts';
import type { Tools, Toolset } from '../core/tool.ts';
import { checkedRule } from '../permissions/rule-check.ts';
import { type Agent, createAgent } from '../session/agent.ts';
import type { AgentOptions } from '../session/options.ts';
import { askUser, spawnWorkers, taskReminder, taskTools } from '../tools/index.ts';
import { type Sandbox, sandboxBackend, workspaceTools } from '../tools/workspace/index.ts';
import type { Config } from './config/schema.ts';
import { instructionsFor } from './instructions.ts';
import { createModel } from './model.ts';
import { tell } from './output.ts';
import { settingsFolders } from './places.ts';

/** A rule that may be about the tools of an MCP server or of skills. */
const ABOUT_A_TOOLSET = /^\s*(mcp__|Skill\b|[\w-]*\*)/;

/** What a coding agent is made from. */
export interface Recipe extends Pick<AgentOptions, 'store' | 'inspect' | 'execution'> {
  directory: string;
  model: Model;
  config: Config;
}

async function toolsetsOf({ config }: Recipe): Promise<Toolset[]> {
  const servers = config.mcpServers ?? {};
  const toolsets: Toolset[] = [];
  if (Object.keys(servers).length > 0) {
    toolsets.push(...(await import('../mcp/index.ts')).mcpServers({ mcpServers: servers }));
  }
  if (config.skills?.length) toolsets.push((await import('../tools/skills/index.ts')).skills(config.skills));
  return toolsets;
}

function sandboxOf({ directory, config: { sandbox, directories } }: Recipe): Sandbox | undefined {
  if (!sandbox) return undefined;
  const readOnly = settingsFolders(directory);
  return sandboxBackend({ cwd: directory, directories, readOnly, ...(sandbox === true ? {} : sandbox) });
}

/** The engine lets any tool's name pass once there is a toolset. Ours bring known names, so a typo can be told. */
function checkRules({ permissions }: Config, tools: Tools): void {
  for (const list of ['allow', 'ask', 'deny'] as const) {
    for (const rule of permissions?.[list] ?? []) {
      checkedRule(list, rule, { tools, complete: !ABOUT_A_TOOLSET.test(rule) });
    }
  }
}

/** The agent that the command runs: workspace tools, a task list, questions and workers, in one folder. */
export async function codingAgent(recipe: Recipe): Promise<Agent> {
  const { directory, model, config, store, inspect, execution } = recipe;
  const sandbox = sandboxOf(recipe);
  const workspace = workspaceTools({ cwd: directory, directories: config.directories, backend: sandbox });
  const instructions = await instructionsFor(directory, config.instructions);
  const workers = spawnWorkers({
    tools: workspace,
    instructions: `${instructions}\n\nYou are a worker with one subtask. Do it, then answer with the result alone.`,
  });

  const tools = { ...workspace, ...taskTools(), AskUser: askUser(), SpawnWorkers: workers };
  checkRules(config, tools);

  const agent = createAgent<unknown>({
    name: 'agentchart',
    model,
    fallback: await Promise.all((config.fallback ?? []).map((name) => createModel(name))),
    describer: config.describer ? await createModel(config.describer) : undefined,
    instructions,
    tools,
    toolsets: await toolsetsOf(recipe),
    middleware: [taskReminder()],
    permissions: config.permissions,
    maxIterations: config.maxIterations,
    store,
    inspect,
    execution,
    onWarning: tell,
  });

  await sandbox?.start();
  const closeAgent = agent.close.bind(agent);
  agent.close = (options) => closeAgent(options).finally(() => sandbox?.close());
  return agent;
}
