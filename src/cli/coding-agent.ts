import type { Model } from '../core/model.ts';
import type { Toolset } from '../core/tool.ts';
import { type Agent, createAgent } from '../session/agent.ts';
import type { AgentOptions } from '../session/options.ts';
import { askUser, spawnWorkers, taskReminder, taskTools } from '../tools/index.ts';
import { type Sandbox, sandboxBackend, workspaceTools } from '../tools/workspace/index.ts';
import type { Config } from './config/schema.ts';
import { instructionsFor } from './instructions.ts';
import { createModel } from './model.ts';
import { tell } from './output.ts';
import { settingsFolders } from './places.ts';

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

  const agent = createAgent<unknown>({
    name: 'agentchart',
    model,
    fallback: await Promise.all((config.fallback ?? []).map((name) => createModel(name))),
    describer: config.describer ? await createModel(config.describer) : undefined,
    instructions,
    tools: { ...workspace, ...taskTools(), AskUser: askUser(), SpawnWorkers: workers },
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
