export { askUser } from './ask-user.ts';
export { toolGroups } from './groups.ts';
export { taskReminder, taskTools } from './tasks.ts';
export { spawnWorkers, type SpawnWorkersOptions } from './workers.ts';
