// Shell completion. The shell's script calls `evenkeel complete -- WORDS`, which prints a candidate on each line and
// then a directive. The library answers for commands, flags and their choices. It can neither wait for a cluster nor
// ask the shell for files, so those are answered here.
import { script, ShellCompDirective } from '@bomb.sh/tab';
import tab from '@bomb.sh/tab/commander';
import type { Command } from 'commander';
import type { Question } from './completion-names.ts';
import { printable } from './terminal.ts';

const {
  ShellCompDirectiveDefault: FILES,
  ShellCompDirectiveNoFileComp: NO_FILES,
  ShellCompDirectiveNoSpace: NO_SPACE,
} = ShellCompDirective;

/** The library's script for bash completes no files, and repeats what stands before a colon, as in EKS's contexts. */
const BASH = `_evenkeel() {
  local typed=\${COMP_LINE:0:COMP_POINT} words candidate
  read -ra words <<<"$typed"
  [[ $typed == *' ' ]] && words+=('')
  # Bash replaces only the end of the word, $2, which starts after a colon or an equals sign.
  local word=\${words[\${#words[@]} - 1]#--*=}
  local kept=\${word%"$2"}
  COMPREPLY=()
  while IFS=$'\\t' read -r candidate _; do
    case $candidate in
      :${FILES}) compopt -o default ;;
      :${NO_FILES | NO_SPACE}) compopt -o nospace ;;
      :*) ;;
      *) COMPREPLY+=("$(printf %q "\${candidate#"$kept"}")") ;;
    esac
  done < <(evenkeel complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -F _evenkeel evenkeel`;

export function printScript(shell: string): void {
  if (shell === 'bash') console.log(BASH);
  else script(shell, 'evenkeel', 'evenkeel');
}

/** The last word is the one to complete, and may be empty. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const question = questionIn(program, words);
  if (!question) return tab(program).parse(words);
  if (question === 'files') return console.log(`:${FILES}`);
  const { namesFor } = await import('./completion-names.ts');
  // A cluster that cannot be asked has nothing to offer.
  const names = (await namesFor(question).catch(() => [])).filter((name) => name.startsWith(question.typed));
  for (const name of names) console.log(printable(name));
  console.log(`:${names.some((name) => name.endsWith('/')) ? NO_FILES | NO_SPACE : NO_FILES}`);
}

/** Undefined where the library can answer. */
function questionIn(program: Command, words: string[]): Question | 'files' | undefined {
  const [, joined, typed = words.at(-1) ?? ''] = /^(--[^=]+)=(.*)$/.exec(words.at(-1) ?? '') ?? [];
  const before = words.slice(0, -1);
  const flag = joined ?? before.at(-1);
  const option = [program, ...program.commands.filter((each) => before.includes(each.name()))]
    .flatMap(({ options }) => options)
    .find(({ short, long, required }) => required && flag !== undefined && [short, long].includes(flag));
  const { operands, unknown } = program.parseOptions(option && !joined ? before.slice(0, -1) : before);
  const command = program.commands.find((each) => each.name() === operands[0]);
  const [kind] = command?.parseOptions(unknown).operands ?? [];
  const options = { ...program.opts(), ...command?.opts() };

  if (option?.flags.endsWith('<file>')) return 'files';
  if (option?.long === '--context') return { about: 'contexts', typed, options };
  if (option?.long?.endsWith('-namespace')) return { about: 'namespaces', typed, options };
  const argument = command?.registeredArguments[0];
  if (option || (words.at(-1) ?? '').startsWith('-') || !argument || argument.argChoices) return undefined;
  return argument.name() === 'KIND/NAME' ? { about: 'objects', typed, options, kind } : 'files';
}
