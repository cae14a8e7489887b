import { z } from 'zod';
import { toolResult } from '../../../core/tool-result.ts';
import { type Tool, tool, type ToolContext, type ToolResult } from '../../../core/tool.ts';
import type { Exit } from '../backends/backend.ts';
import { previewShell, shellSubjects } from '../subjects/index.ts';
import { argumentSchema, refusal, type Workspace } from '../workspace.ts';
import { commandEnvironment } from './environment.ts';
import { CommandOutput } from './output.ts';

/** Linux takes 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 100_000;

const inputSchema = z.strictObject({
  command: argumentSchema.refine(
    (command) => Buffer.byteLength(command) <= MAX_COMMAND_BYTES,
    `is over ${MAX_COMMAND_BYTES} bytes; put it in a file with Write and run that`,
  ),
  description: z.string().optional().describe('What the command does, in a few words'),
  timeout: z.int().min(1).max(600_000).default(120_000).describe('In milliseconds'),
});
type Input = z.infer<typeof inputSchema>;

async function run(workspace: Workspace, input: Input, context: ToolContext): Promise<ToolResult> {
  const { backend, cwd, env } = workspace;
  if ((await backend.stat(cwd))?.kind !== 'directory')
    throw refusal(`The workspace ${cwd} no longer exists.`);

  const output = new CommandOutput(context.progress);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), input.timeout);
  let exit: Exit;
  let text: string;
  try {
    exit = await backend.shell(input.command, {
      cwd,
      env: commandEnvironment(env),
      signal: AbortSignal.any([context.signal, timeout.signal]),
      onOutput: (chunk) => output.add(chunk),
    });
  } finally {
    clearTimeout(timer);
    text = output.end().trimEnd();
  }

  const failure = (note: string, flags?: { outcomeUnknown: true }): ToolResult =>
    toolResult(text ? `${text}\n[${note}]` : `[${note}]`, { isError: true, ...flags });

  if (timeout.signal.aborted || context.signal.aborted) {
    const cause = timeout.signal.aborted ? `Timed out after ${input.timeout} ms` : 'Interrupted';
    return failure(`${cause}. The command was stopped, and may have partly taken effect.`, {
      outcomeUnknown: true,
    });
  }
  if (exit.code === 0) return toolResult(text || '[No output]');
  return failure(exit.code === null ? `Ended by ${exit.signal}` : `Exit code ${exit.code}`);
}

/** The Bash tool. */
export function bashTool(workspace: Workspace): Tool<Input> {
  const { givenCwd: cwd, directories } = workspace;
  return tool({
    description:
      'Runs a bash command in the workspace and returns what it printed; long output keeps its start and end. ' +
      'Each call is a new shell with no input or terminal, so cd and variables do not carry over, and ' +
      'background processes end with the call. For files, prefer Read, Edit, Write, Glob and Grep.',
    inputSchema,
    subjects: (input) => shellSubjects(input.command, cwd, { directories }),
    preview: (input) => previewShell(input.command, cwd),
    execute: (input, context) => run(workspace, input, context),
  });
}
