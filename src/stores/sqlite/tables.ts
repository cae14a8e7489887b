import type { Database, Statement, Transaction } from 'better-sqlite3';
import type { Append, InboxItem, Lease, ListQuery, SessionInfo, StoredRecord } from '../../core/store.ts';
import type { InboxRow, InfoRow } from '../rows.ts';
import { DEFAULT_PAGE_SIZE, infoOf, itemOf, recordsOf, toColumn } from '../rows.ts';

/**
 * Once a session's latest appends add up to this many characters, they are packed into one row, because small
 * rows waste part of each page. They are not compressed: that would double the time to read a session.
 */
const PACK_FROM = 64 * 1024;

const INFO_COLUMNS = 's.status, s.position, s.updated_at as updatedAt, l.epoch, l.until';

/** Where a session's journal ends. */
interface Tail {
  number: number;
  position: number;
  packedTo: number;
  looseLength: number;
}

/** The store's operations as synchronous SQL. Ids are in column form, and writers run inside a transaction. */
export class Tables {
  readonly #db: Database;
  readonly #statements = new Map<string, Statement>();
  readonly #transaction: Transaction<(work: () => unknown) => unknown>;

  constructor(db: Database) {
    this.#db = db;
    this.#transaction = db.transaction((work) => work());
  }

  /** Runs `work` under the write lock, and commits all of it or none. */
  atomically<T>(work: () => T): T {
    return this.#transaction.immediate(work) as T; // It returns what `work` does.
  }

  #sql<Row>(text: string): Statement<unknown[], Row> {
    let statement = this.#statements.get(text);
    if (!statement) this.#statements.set(text, (statement = this.#db.prepare(text)));
    return statement as Statement<unknown[], Row>; // The caller knows what its own query selects.
  }

  read(id: string, after: number): StoredRecord[] {
    const batches = this.#sql<string>(
      `select records from journal
       where session = (select number from sessions where id = ?) and position > ? order by position`,
    );
    return recordsOf(batches.pluck().iterate(id, after), after);
  }

  info(id: string): SessionInfo | undefined {
    const row = this.#sql<InfoRow>(
      `select wanted.id, ${INFO_COLUMNS} from (select ? as id) wanted
       left join sessions s on s.id = wanted.id
       left join leases l on l.session_id = wanted.id and l.until > ?
       where s.position > 0 or l.epoch is not null
          or exists (select 1 from inbox where session_id = wanted.id and command is not null)`,
    ).get(id, Date.now());
    return row && infoOf(row);
  }

  list({ status, limit = DEFAULT_PAGE_SIZE, after }: ListQuery): SessionInfo[] {
    const page = this.#sql<InfoRow>(
      `select s.id, ${INFO_COLUMNS} from sessions s
       left join leases l on l.session_id = s.id and l.until > :now
       where s.position > 0 ${status ? 'and s.status = :status' : ''}
         ${after ? 'and (s.updated_at, s.id) < (:updatedAt, :id)' : ''}
       order by s.updated_at desc, s.id desc limit :limit`,
    );
    const cursor = after && { updatedAt: after.updatedAt, id: toColumn(after.id) };
    return page.all({ now: Date.now(), status, limit, ...cursor }).map(infoOf);
  }

  delete(id: string): void {
    this.#sql('delete from journal where session = (select number from sessions where id = ?)').run(id);
    this.#sql('delete from sessions where id = ?').run(id);
    this.#sql('delete from leases where session_id = ?').run(id);
    this.#sql('delete from inbox where session_id = ?').run(id);
  }

  acquire(id: string, ttlMs: number): Lease | undefined {
    const now = Date.now();
    if (this.#sql('select 1 from leases where session_id = ? and until > ?').get(id, now)) return undefined;

    const take = this.#sql('replace into leases (session_id, until) values (?, ?)');
    const epoch = Number(take.run(id, Math.ceil(now + ttlMs)).lastInsertRowid);
    const position = this.#sql<number>('select position from sessions where id = ?').pluck().get(id) ?? 0;
    return { epoch, position, inbox: this.inbox(id) };
  }

  renew(id: string, epoch: number, ttlMs: number): boolean {
    const extend = this.#sql('update leases set until = ? where epoch = ? and session_id = ?');
    return extend.run(Math.ceil(Date.now() + ttlMs), epoch, id).changes > 0;
  }

  release(id: string, epoch: number): void {
    this.#sql('delete from leases where epoch = ? and session_id = ?').run(epoch, id);
  }

  /** Undefined, with nothing written, unless position and epoch hold. `json` is the records as text. */
  append(id: string, append: Append, json: string): InboxItem[] | undefined {
    const held = this.#sql('select 1 from leases where epoch = ? and session_id = ?').get(append.epoch, id);
    const known = this.#sql<Tail>(
      'select number, position, packed_to as packedTo, loose_length as looseLength from sessions where id = ?',
    ).get(id);
    if (!held || (known?.position ?? 0) !== append.position) return undefined;

    const last = append.records.at(-1);
    const before = known ?? this.#create(id);
    const { number, position, packedTo, looseLength } = last
      ? this.#extend(before, last.position, json)
      : before;
    this.#sql(
      'update sessions set status = ?, position = ?, updated_at = ?, packed_to = ?, loose_length = ? where number = ?',
    ).run(append.status, position, Date.now(), packedTo, looseLength, number);

    for (const key of append.consumed) {
      this.#sql('update inbox set command = null where session_id = ? and key = ?').run(id, toColumn(key));
    }
    if (append.release) this.release(id, append.epoch);
    return this.inbox(id);
  }

  #create(id: string): Tail {
    const { lastInsertRowid } = this.#sql("insert into sessions values (null, ?, 'idle', 0, 0, 0, 0)").run(
      id,
    );
    return { number: Number(lastInsertRowid), position: 0, packedTo: 0, looseLength: 0 };
  }

  #extend({ number, packedTo, looseLength }: Tail, position: number, json: string): Tail {
    const insert = this.#sql('insert into journal values (?, ?, ?)');
    insert.run(number, position, json);
    const length = looseLength + json.length;
    if (length < PACK_FROM) return { number, position, packedTo, looseLength: length };

    // A large append fills its pages as it is.
    if (json.length < PACK_FROM) {
      const loose = 'from journal where session = ? and position > ?';
      const batches = this.#sql<string>(`select records ${loose} order by position`)
        .pluck()
        .all(number, packedTo);
      this.#sql(`delete ${loose}`).run(number, packedTo);
      insert.run(number, position, `[${batches.map((batch) => batch.slice(1, -1)).join(',')}]`);
    }
    return { number, position, packedTo: position, looseLength: 0 };
  }

  post(id: string, { key, command }: InboxRow): boolean {
    const add = this.#sql('insert or ignore into inbox (session_id, key, command) values (?, ?, ?)');
    return add.run(id, key, command).changes > 0;
  }

  inbox(id: string): InboxItem[] {
    const waiting = this.#sql<InboxRow>(
      'select key, command from inbox where session_id = ? and command is not null order by number',
    );
    return waiting.all(id).map(itemOf);
  }

  /** A number that changes when another connection commits. */
  dataVersion(): number | undefined {
    return this.#sql<number>('pragma data_version').pluck().get();
  }

  /** Whether any process is running a session. */
  anyLeased(): boolean {
    return this.#sql('select 1 from leases where until > ?').get(Date.now()) !== undefined;
  }
}
