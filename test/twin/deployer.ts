// The tool that applies a release to one namespace. To add one, implement this and list it in site.ts.
import type { Upgrade } from './history.ts';
import type { Release } from './release.ts';

export interface Command {
  /** The same in both twins. */
  what: string;
  ok: boolean;
  output?: string;
}

export interface DeployOptions {
  /** A tool that has no such mode ignores it. */
  how?: Upgrade['how'];
  /** The release has a bad value, so there is no point in waiting long for it. */
  doomed?: boolean;
  /** Someone else has edited the release's config. */
  edited?: boolean;
}

export interface Deployer {
  /** The first command is the deployment. One that the tool then undoes by itself adds a `rollback`. */
  deploy(release: Release, options: DeployOptions): Promise<Command[]>;
  /** Goes back to a release that was deployed before. */
  rollBack(to: Release, options: DeployOptions): Promise<Command[]>;
  uninstall(): Promise<Command[]>;
}

/** The machine was too slow for a timeout that is short on purpose. The twins can no longer be compared. */
export class TooSlow extends Error {}
