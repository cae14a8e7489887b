// The prompt has one line for each skill. The model loads a skill, and its files, when it needs them.
import { createAgent } from 'agentchart';
import { skills } from 'agentchart/skills';
import { scriptedModel } from 'agentchart/testing';

const model = scriptedModel([
  { calls: [{ name: 'Skill', input: { skill: 'release-notes' } }] },
  { calls: [{ name: 'Skill', input: { skill: 'release-notes', file: 'template.md' } }] },
  '## 1.2.0\n\n- **Added:** export to CSV',
]);

const agent = createAgent({ model, toolsets: [skills(new URL('skills', import.meta.url))] });

for await (const event of agent.session().send('Write the notes for 1.2.0: we added CSV export')) {
  if (event.type === 'tool_result') console.log(`[Loaded]\n${event.content}\n`);
  if (event.type === 'response') console.log(`[Answer]\n${event.content}\n`);
}

console.log(`[System prompt]\n${model.requests[0]?.instructions}`);
await agent.close();
