export { askUser } from './ask-user.ts';
export { type ToolGroup, toolGroups } from './groups.ts';
export { taskReminder, taskTools } from './tasks.ts';
export { spawnWorkers, type SpawnWorkersOptions } from './workers.ts';
