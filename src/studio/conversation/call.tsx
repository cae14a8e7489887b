import type { ReactNode } from 'react';
import { workerName } from '../../core/requests.ts';
import type { CallView, WorkerView } from '../../core/timeline-view.ts';
import { formatArguments, formatJson } from '../format.ts';
import { Badge } from '../shell/badge.tsx';
import { Disclosure } from './disclosure.tsx';
import { LongText } from './long-text.tsx';

function Worker({ worker: { path, summary, state, calls, activity } }: { worker: WorkerView }): ReactNode {
  return (
    <li style={{ marginLeft: (path.length - 1) * 16 }}>
      <span className="dot" data-state={state} role="img" aria-label={state} />
      <span>{summary || workerName(path)}</span>
      {calls > 0 && (
        <span className="quiet">{`${activity} · ${calls} ${calls === 1 ? 'call' : 'calls'}`}</span>
      )}
    </li>
  );
}

function Arguments({ input }: { input: unknown }): ReactNode {
  return formatArguments(input).map(([name, value]) => (
    <span key={name} className="argument">
      {name} <bdi>{value}</bdi>
    </span>
  ));
}

/** A tool call: one line, which opens to its input and result. */
export function Call({ call }: { call: CallView }): ReactNode {
  const summary = (
    <>
      <code>{call.tool}</code>
      <span className="quiet clipped">{call.summary || <Arguments input={call.input} />}</span>
      <Badge state={call.state} />
    </>
  );

  return (
    <div className="call">
      <Disclosure className="call-details" summary={summary}>
        <h3>Input</h3>
        <LongText text={formatJson(call.input)} />
        {call.result !== undefined && (
          <>
            <h3>Result</h3>
            <LongText text={call.result} />
          </>
        )}
      </Disclosure>

      {call.progress && (
        <div className="plain progress">{call.progress.trimEnd().split('\n').slice(-6).join('\n')}</div>
      )}
      {call.workers.length > 0 && (
        <ul className="workers" aria-label="Workers">
          {call.workers.map((worker, index) => (
            <Worker key={index} worker={worker} />
          ))}
        </ul>
      )}
    </div>
  );
}
