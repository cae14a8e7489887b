import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { codeOf } from '../failures.ts';
import { migrate, versionOf } from './schema.ts';

/** The path of a database that lives in memory. */
export const IN_MEMORY = ':memory:';

/** An open database, at the current schema. */
export interface DatabaseFile {
  db: Database.Database;
  /** Throws if the files are no longer the ones that were opened: SQLite would go on writing to nowhere. */
  checkPresent: () => void;
}

/** SQLite gives its log and index files the permissions of the main one. */
function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // Exclusive, because closing a file that this process already has open would drop SQLite's locks on it.
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

function inodeOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.ino;
}

/** Opens or creates the database. It never waits for a lock, which would block the event loop. */
export function openFile(path: string, name: string): DatabaseFile {
  if (path !== IN_MEMORY) createPrivately(path);
  const db = new Database(path, { timeout: 0 });

  try {
    versionOf(db, name); // Before anything is changed in a file that may not be ours.
    db.pragma('journal_mode = wal');
    db.pragma('synchronous = full');
    db.pragma('secure_delete = on');
    migrate(db, name);
  } catch (error) {
    db.close();
    throw error;
  }

  const files = (db.memory ? [] : [path, `${path}-wal`]).map((file) => ({ file, inode: inodeOf(file) }));
  return {
    db,
    checkPresent() {
      for (const { file, inode } of files) {
        if (inodeOf(file) !== inode) throw new Error(`${file} was deleted, moved or replaced while in use`);
      }
    },
  };
}
