import { AgentError, messageOf } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import type { Model } from '../core/model.ts';
import type { Toolset } from '../core/tool.ts';
import { type Agent, createAgent } from '../session/agent.ts';
import type { AgentOptions } from '../session/options.ts';
import { askUser, spawnWorkers, taskReminder, taskTools } from '../tools/index.ts';
import { type Sandbox, sandboxBackend, workspaceTools } from '../tools/workspace/index.ts';
import type { Config } from './config/schema.ts';
import { instructionsFor } from './instructions.ts';
import { readSettings } from './json-file.ts';
import { createModel } from './model.ts';
import { tell } from './output.ts';

/** What a coding agent is made from. */
export interface Recipe extends Pick<AgentOptions, 'store' | 'inspect' | 'execution'> {
  directory: string;
  model: Model;
  config: Config;
  /** Files with `mcpServers`. */
  mcpConfig?: string[];
}

async function serversIn(path: string): Promise<Record<string, unknown>> {
  const json = await readSettings(path);
  if (json === undefined) throw new AgentError('invalid_config', `There is no file ${path}`);

  const { mcpServers } = await import('../mcp/index.ts');
  try {
    mcpServers(json);
  } catch (error) {
    throw new AgentError('invalid_config', `${path}: ${messageOf(error)}`);
  }
  const servers = isRecord(json) && 'mcpServers' in json ? json.mcpServers : json;
  return isRecord(servers) ? servers : {};
}

async function toolsetsOf({ config, mcpConfig = [] }: Recipe): Promise<Toolset[]> {
  const servers = { ...config.mcpServers };
  for (const path of mcpConfig) Object.assign(servers, await serversIn(path));

  const toolsets: Toolset[] = [];
  if (Object.keys(servers).length > 0) {
    toolsets.push(...(await import('../mcp/index.ts')).mcpServers({ mcpServers: servers }));
  }
  if (config.skills?.length) toolsets.push((await import('../tools/skills/index.ts')).skills(config.skills));
  return toolsets;
}

function sandboxOf({ directory, config: { sandbox, directories } }: Recipe): Sandbox | undefined {
  return sandbox
    ? sandboxBackend({ cwd: directory, directories, ...(sandbox === true ? {} : sandbox) })
    : undefined;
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
