// vitest starts the largest files first, and these are short to read and long to run.
import { basename } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const LONG = ['upgrade.test.ts', 'twin.test.ts', 'demo.test.ts'];

export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number => Number(LONG.includes(basename(moduleId)));
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}
