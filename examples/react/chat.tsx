import { useMachine } from '@xstate/react';
import { type Answer, emptyView, reduceEvents, textOf, viewOf } from 'agentchart';
import { type ReactNode, useEffect, useMemo, useReducer } from 'react';
import { agent } from './agent.ts';

/** One conversation. The session id is all that it takes to find it again after a reload. */
export function Chat({ sessionId }: { sessionId: string }): ReactNode {
  const [snapshot, send, actor] = useMachine(agent.machine, { input: { sessionId } });
  const { messages, pending } = useMemo(() => viewOf(snapshot), [snapshot]);

  // Tokens and refusals do not pass through the chart's state: they are emitted.
  const [{ draft, error }, dispatch] = useReducer(reduceEvents, emptyView);
  useEffect(() => {
    const subscription = actor.on('*', dispatch);
    return () => subscription.unsubscribe();
  }, [actor]);

  function answer(id: string, given: Answer): void {
    send({ type: 'resume', answers: { [id]: given } });
  }

  function submit(form: FormData): void {
    const message = form.get('message');
    if (typeof message === 'string') send({ type: 'send', message });
  }

  return (
    <main>
      <header>
        <h1>Support</h1>
        <output aria-label="State">{snapshot.value}</output>
      </header>

      <ol aria-label="Conversation">
        {messages.map(({ id, role, content }) => (
          <li key={id} className={role}>
            {textOf(content)}
          </li>
        ))}
        {draft?.text && <li className="assistant">{draft.text}</li>}
      </ol>

      {pending.map(({ id, kind, description, command }) => (
        <section key={id} aria-label="Approval">
          <strong>{kind === 'uncertain' ? 'This may already have run. Run it again?' : description}</strong>
          <code>{command}</code>
          <button onClick={() => answer(id, { type: 'approve' })}>Approve</button>
          <button onClick={() => answer(id, { type: 'deny' })}>Deny</button>
          <small>Reload the page: this will still be here.</small>
        </section>
      ))}

      {error && <p role="alert">{error.message}</p>}

      <form action={submit}>
        <input name="message" aria-label="Message" placeholder="Order 81 arrived broken" required />
        <button>Send</button>
      </form>
    </main>
  );
}
