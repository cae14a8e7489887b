import { isRecord } from '../../core/json.ts';
import type { ModelStream, RawToolCall } from '../../core/model.ts';
import { parseBody } from '../failures.ts';

/** A piece of a tool call. Every field is missing, blank or wrong on some server. */
export interface CallFragment {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  extra_content?: unknown;
}

interface Slot {
  call: RawToolCall;
  place: number;
  /** Whether the stream has been told of it, which waits until its name is known. */
  reported: boolean;
  /** Whether a name has come since the last arguments, as it does at the head of a call. */
  announced: boolean;
}

function isComplete({ call }: Slot): boolean {
  return call.arguments.trimEnd().endsWith('}') && isRecord(parseBody(call.arguments));
}

function nonBlank(value: unknown): string | undefined {
  return typeof value === 'string' && value.trim() ? value : undefined;
}

/** Assembles calls from fragments, trusting no single field to say where one ends and the next begins. */
export class CallAssembler {
  readonly calls: RawToolCall[] = [];
  readonly #stream: ModelStream;
  readonly #byIndex = new Map<number, Slot>();
  readonly #byId = new Map<string, Slot>();
  #last: Slot | undefined;

  constructor(stream: ModelStream) {
    this.#stream = stream;
  }

  add(fragment: CallFragment): void {
    const index = fragment.index ?? undefined;
    const id = nonBlank(fragment.id);
    const name = nonBlank(fragment.function?.name);
    const given = fragment.function?.arguments ?? '';
    let text = typeof given === 'string' ? given : JSON.stringify(given);
    if (!id && !name && !text && !fragment.extra_content) return;

    let slot = this.#find(index, id, name);
    if (slot && id && id === slot.call.providerId && text === slot.call.arguments && isComplete(slot)) {
      // Some servers close a call by sending all of it again. That must not run it twice.
      text = '';
    }
    if (!slot || this.#beginsAnother(slot, id, name, text)) slot = this.#open(name ?? slot?.call.name);

    const { call } = slot;
    call.providerId ??= id;
    call.name ||= name ?? '';
    call.arguments += text;
    if (fragment.extra_content) call.meta = { extraContent: fragment.extra_content };

    slot.announced = !text && (slot.announced || name !== undefined);
    this.#last = slot;
    if (index !== undefined) this.#byIndex.set(index, slot);
    if (id) this.#byId.set(id, slot);

    if (call.name && (text || !slot.reported)) {
      this.#stream.toolCall(slot.place, call.name, slot.reported ? text : call.arguments);
      slot.reported = true;
    }
  }

  /** The call that a fragment would belong to, if it does not begin one. */
  #find(index: number | undefined, id: string | undefined, name: string | undefined): Slot | undefined {
    const withId = id ? this.#byId.get(id) : undefined;
    if (index === undefined) return withId ?? this.#last;

    const atIndex = this.#byIndex.get(index);
    if (atIndex) return atIndex.call.providerId === id ? atIndex : (withId ?? atIndex);
    return name || (id && !withId) ? undefined : (withId ?? this.#last);
  }

  #beginsAnother(slot: Slot, id: string | undefined, name: string | undefined, text: string): boolean {
    const { call } = slot;
    if (name && call.name && name !== call.name) return true;

    const otherId = id && call.providerId && id !== call.providerId;
    if (name && otherId) return call.arguments === '' || isComplete(slot);
    return (name !== undefined || slot.announced) && /^\s*\{/.test(text) && isComplete(slot);
  }

  #open(name = ''): Slot {
    const call: RawToolCall = { type: 'tool_call', providerId: undefined, name, arguments: '' };
    return { call, place: this.calls.push(call) - 1, reported: false, announced: false };
  }
}
