export { pathSubjects, resolvePath } from './paths.ts';
export { previewShell } from './preview.ts';
export { shellSubjects } from './shell.ts';
