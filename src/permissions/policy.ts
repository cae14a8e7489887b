import type { Decision, PermissionMode, PermissionOptions, Subject } from '../core/permission.ts';
import type { Tool } from '../core/tool.ts';
import { concernsOf, toolConcerns, type Allowance, type Concern } from './concerns.ts';
import { readFilter } from './read-filter.ts';
import { findRestriction, type Restriction } from './restrictions.ts';
import { checkedRule, type KnownTools } from './rule-check.ts';
import { parseRule, type Rule } from './rule.ts';

/** A validated call, with all that its decision depends on. */
export interface JudgedCall {
  name: string;
  tool: Tool;
  subjects: readonly Subject[];
  /** What the tool's `approval` says of this input; undefined if it has none. */
  needsApproval: boolean | undefined;
  mode: PermissionMode;
  /** Allow rules that the person asked to remember in this session. */
  grants: readonly string[];
}

/** Compiled rules. Every method is pure. */
export interface Policy {
  /** Why a deny rule forbids the call, if one does. Nothing outranks this. */
  forbids(call: JudgedCall): string | undefined;
  /** The decision, deny rules included. It never asks in `dont_ask` or `explore`. */
  decide(call: JudgedCall): Decision;
  /** Whether a call that is allowed to run may show the file at this resolved path. Pass one `call` object for all paths. */
  canRead(call: JudgedCall, path: string): boolean;
}

const ALLOW: Decision = { behavior: 'allow' };
const MAX_OFFERED_RULES = 8;
const MAX_HEADS_UPS = 3;
const MAX_CACHED_GRANTS = 2000;

/**
 * Compiles rules, and throws `invalid_config` for one that cannot match. `tools` are those known at start-up,
 * workers' included. `complete` is false when toolsets may bring more.
 */
export function compilePolicy(rules: PermissionOptions, known: KnownTools): Policy {
  const compile = (list: 'allow' | 'ask' | 'deny'): Rule[] =>
    (rules[list] ?? []).map((text) => checkedRule(list, text, known));
  const allow = compile('allow');
  const ask = compile('ask');
  const deny = compile('deny');

  const grants = new Map<string, Rule[]>();
  const filters = new WeakMap<JudgedCall, (path: string) => boolean>();

  function grant(text: string): Rule[] {
    let parsed = grants.get(text);
    if (!parsed) {
      if (grants.size >= MAX_CACHED_GRANTS) grants.clear();
      grants.set(text, (parsed = parseGrant(text)));
    }
    return parsed;
  }

  function allowanceOf(call: JudgedCall): Allowance {
    const given = call.grants.length > 0 ? [...allow, ...call.grants.flatMap(grant)] : allow;
    const trusted = call.needsApproval === false || given.some((rule) => rule.whole && rule.names(call.name));
    return { tool: call.name, mode: call.mode, rules: given, trusted };
  }

  return {
    forbids(call) {
      const denied = findRestriction(deny, call.name, call.subjects);
      return denied?.certain ? denial(denied) : undefined;
    },

    decide(call) {
      const denied = findRestriction(deny, call.name, call.subjects);
      if (denied?.certain) return { behavior: 'deny', reason: denial(denied) };

      if (call.mode === 'explore' && !changesNothing(call)) {
        return { behavior: 'deny', reason: 'The explore mode allows only calls that change nothing.' };
      }

      const restriction = denied ?? findRestriction(ask, call.name, call.subjects);
      if (call.mode === 'bypass' && !restriction) return ALLOW;

      const allowance = allowanceOf(call);
      const concerns = concernsOf(call.subjects, allowance);
      if (!allowance.trusted && asksForItself(call)) concerns.push(...toolConcerns(call.subjects, allowance));
      if (restriction) concerns.unshift(...restrictionConcerns(restriction));

      return concerns.length === 0 ? ALLOW : asking(concerns, call.mode);
    },

    canRead(call, path) {
      let filter = filters.get(call);
      if (!filter) filters.set(call, (filter = readFilter(call.subjects, { deny, ask }, allowanceOf(call))));
      return filter(path);
    },
  };
}

/** A stored grant that does not parse allows nothing, and must not make its session unusable. */
function parseGrant(text: string): Rule[] {
  try {
    return [parseRule(text)];
  } catch {
    return [];
  }
}

function denial({ rule, detail }: Restriction): string {
  return `The rule "${rule.text}" denies ${detail}.`;
}

/** No rule settles these, since a grant would not outrank the rule that raised them. */
function restrictionConcerns({ rule, detail, certain }: Restriction): Concern[] {
  return certain ? [{}] : [{ headsUp: detail }, { headsUp: `The rule "${rule.text}" may apply.` }];
}

/** A tool that reports only reads may still do anything with what it reads, so they do not describe it. */
function isDescribedBySubjects({ subjects }: JudgedCall): boolean {
  return subjects.some(({ kind }) => kind !== 'read');
}

function asksForItself(call: JudgedCall): boolean {
  return call.needsApproval ?? !(call.tool.readOnly || call.tool.readOnlyHint || isDescribedBySubjects(call));
}

function changesNothing(call: JudgedCall): boolean {
  const claimed = call.tool.readOnly || call.tool.readOnlyHint || isDescribedBySubjects(call);
  return claimed && call.subjects.every(onlyReads);
}

function onlyReads(subject: Subject): boolean {
  if (subject.kind === 'unknown') return subject.hides === 'read';
  if (subject.kind !== 'command') return subject.kind === 'read';
  return subject.transparent === true && (subject.touches ?? []).every(onlyReads);
}

function asking(concerns: readonly Concern[], mode: PermissionMode): Decision {
  const headsUp = [...new Set(concerns.flatMap((concern) => concern.headsUp ?? []))]
    .slice(0, MAX_HEADS_UPS)
    .join(' ');

  if (mode === 'dont_ask' || mode === 'explore') {
    return {
      behavior: 'deny',
      reason: `It needs approval, and the ${mode} mode never asks. ${headsUp}`.trim(),
    };
  }

  const rules = [...new Set(concerns.flatMap((concern) => concern.rule ?? []))];
  const settles = rules.length <= MAX_OFFERED_RULES && concerns.every(({ rule }) => rule !== undefined);
  return { behavior: 'ask', ...(headsUp && { headsUp }), ...(settles && { rules }) };
}
