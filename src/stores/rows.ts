import { AgentError, messageOf } from '../core/errors.ts';
import type { InboxItem, SessionInfo, SessionStatus, StoredRecord } from '../core/store.ts';

/** How many sessions a page holds unless the query says otherwise. */
export const DEFAULT_PAGE_SIZE = 100;

/** A session as both databases select it. Columns are null where there is no journal or no lease in force. */
export interface InfoRow {
  id: string;
  status: SessionStatus | null;
  position: number | null;
  updatedAt: number | null;
  epoch: number | null;
  until: number | null;
}

/** A waiting inbox item as both databases select it. */
export interface InboxRow {
  key: string;
  command: string;
}

/** An id or key with JSON's escapes, because SQL text keeps neither NUL nor half a surrogate pair. */
export function toColumn(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Reverses `toColumn`. */
export function fromColumn(column: string): string {
  return JSON.parse(`"${column}"`);
}

/** What a row says of its session. */
export function infoOf({ id, status, position, updatedAt, epoch, until }: InfoRow): SessionInfo {
  return {
    id: fromColumn(id),
    status: status ?? 'idle',
    position: position ?? 0,
    updatedAt: updatedAt ?? 0,
    ...(epoch !== null && until !== null && { lease: { epoch, until } }),
  };
}

function parseColumn<Value>(json: string): Value {
  try {
    return JSON.parse(json);
  } catch (cause) {
    throw new AgentError('store_failed', `A stored row is damaged: ${messageOf(cause)}`, { cause });
  }
}

/** The item that a row holds. */
export function itemOf({ key, command }: InboxRow): InboxItem {
  return { key: fromColumn(key), command: parseColumn(command) };
}

/** The records past position `after`, from rows that each hold a JSON array of them. */
export function recordsOf(batches: Iterable<string>, after: number): StoredRecord[] {
  const records: StoredRecord[] = [];
  for (const batch of batches) {
    for (const record of parseColumn<StoredRecord[]>(batch))
      if (record.position > after) records.push(record);
  }
  return records;
}
