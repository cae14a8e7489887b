import { flattenSubjects, type Subject } from '../core/permission.ts';
import { rulesCovering, type Allowance } from './concerns.ts';
import { below, isInside, place, type PlacedPath } from './paths.ts';
import { catcherOf } from './restrictions.ts';
import { governs, type Rule } from './rule.ts';
import { isSecret } from './sensitive-paths.ts';

/**
 * Builds the test of which files a running call may show. Its own subjects were allowed or approved; what lies
 * beneath them is shown unless reading it by name would have been denied or asked about for some further reason.
 */
export function readFilter(
  subjects: readonly Subject[],
  restrictions: { deny: readonly Rule[]; ask: readonly Rule[] },
  allowance: Allowance,
): (path: string) => boolean {
  const aboutReads = (rule: Rule): boolean => governs(rule, allowance.tool, 'read');
  const deny = restrictions.deny.filter(aboutReads);
  const ask = restrictions.ask.filter(aboutReads);

  const paths = flattenSubjects(subjects).flatMap((subject) =>
    subject.kind === 'read' || subject.kind === 'write' ? place(subject) : [],
  );

  /** The test for what lies beneath an approved subject, or else for what lies anywhere else. */
  function filter(subject: PlacedPath, approved: boolean): (path: string) => boolean {
    const { within } = subject;
    const unanswered = ask.filter((rule) => !(approved && catcherOf([rule], subject)(subject.path)));
    const restricted = catcherOf([...deny, ...unanswered], subject);
    const secretsApproved = approved && isSecret(subject, subject.path);
    // A tool that reports no path has no workspace to be outside of.
    const anywhere = approved || allowance.trusted || paths.length === 0;

    return (path) => {
      if (restricted(path)) return false;
      if (allowance.mode === 'bypass') return true;

      const secret = !secretsApproved && isSecret(subject, path);
      if (!secret && (anywhere || isInside(within, path))) return true;

      const rules = rulesCovering({ kind: 'read', path, within }, allowance);
      return rules.some((rule) => !secret || rule.path?.deliberate);
    };
  }

  const scopes = paths.map((subject) => ({ start: subject.path, test: filter(subject, true) }));
  const elsewhere = filter(paths[0] ?? place({ kind: 'read', path: '.' }), false);
  return (path) => (scopes.find(({ start }) => below(start, path) !== undefined)?.test ?? elsewhere)(path);
}
