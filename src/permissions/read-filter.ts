import { flattenSubjects, type Subject } from '../core/permission.ts';
import { rulesCovering, type Allowance } from './concerns.ts';
import { below, isInside, namesOf, place, type PlacedPath } from './paths.ts';
import { catchesPath } from './restrictions.ts';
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

  const scopes = flattenSubjects(subjects)
    .flatMap((subject) => (subject.kind === 'read' || subject.kind === 'write' ? place(subject) : []))
    .map((subject) => ({
      subject,
      ask: ask.filter((rule) => !catchesPath(rule, subject, subject.path)),
      secretsApproved: holdsSecret(subject, subject.path),
    }));
  const elsewhere = scopes[0]?.subject ?? place({ kind: 'read', path: '.' });

  return (path) => {
    const scope = scopes.find(({ subject }) => below(subject.path, path) !== undefined);
    const subject = scope?.subject ?? elsewhere;
    const { within } = subject;

    const caught = (rule: Rule): boolean => catchesPath(rule, subject, path);
    if (deny.some(caught) || (scope?.ask ?? ask).some(caught)) return false;
    if (allowance.mode === 'bypass') return true;

    if (!scope?.secretsApproved && holdsSecret(subject, path)) {
      return rulesCovering({ kind: 'read', path, within }, allowance).some((rule) => rule.path?.deliberate);
    }
    // A tool that reports no path has no workspace to be outside of.
    if (scope || scopes.length === 0 || allowance.trusted || isInside(within, path)) return true;
    return rulesCovering({ kind: 'read', path, within }, allowance).length > 0;
  };
}

function holdsSecret(subject: PlacedPath, path: string): boolean {
  return namesOf(subject, path).some((name) => isSecret(subject.within, name));
}
