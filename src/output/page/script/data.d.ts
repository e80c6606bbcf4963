// What `overview.rs`, `details.rs` and `timeline.rs` write. Times are milliseconds since the epoch.

interface Data {
  isLive: boolean;
  now: number | null;
  origin: {
    cluster: string | null;
    version: string | null;
    /** Resources, and where they are watched: "in all namespaces". A replay has neither. */
    watched: string[];
    place: string;
  };
  /** By `Kind.group`, what kubectl takes for it. */
  kindNames: Record<string, string[]>;
  basis: string;
  blindSpots: string[];
  gaps: Gap[];
  notes: string[];
  /** The worst first. */
  incidents: Incident[];
  suspicious: Suspect[];
  suspiciousLeftOut: number;
  clients: [
    account: string,
    verb: string,
    resource: string,
    perSecond: string,
    wasted: string,
    busiest: string,
  ][];
  busiestWriters: [name: string, writes: number][];
  busiestObjects: [name: string, writes: number][];
  why: { isNamed: boolean; objects: Explained[] } | null;
  silences: [what: string, patterns: string, state: string, until: string, note: string][];
  /** By the finding's id. */
  details: Record<string, Details>;
  /** A file has the details of this many findings in `details`, and as many in each packed part. */
  partSize: number;
}

interface Gap {
  text: string;
  since: number | null;
  /** For what has happened at times, and does not last. */
  last: number | null;
  resources: string[];
  isFault: boolean;
}

interface Load {
  load: string[];
  /** Otherwise the loop may be older than its first write. */
  hasKnownStart: boolean;
  span: [firstWrite: number, lastWrite: number] | null;
}

interface Incident extends Load {
  id: string;
  /** Those that it may have had before a restart or a merger. */
  aliases: string[];
  severity: string;
  level: "info" | "warning" | "critical";
  isStorm: boolean;
  openedAt: number | null;
  /** The open ones first. There is always one. */
  findings: Finding[];
}

interface Subject {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  cluster?: string;
  pattern: string;
  writers: string[];
}

interface Finding extends Subject {
  id: string;
  cause: string;
  field: string;
  /** Its other fields and causes, its tools, its team and where it is declared, for the search. */
  further?: string[];
  suspects?: string[];
  lastAt?: number;
  closedAt?: number;
  /** Once it is not open. Only `closed` says that the loop has ended. */
  state?: "closed" | "silenced" | "unwatched";
}

interface Suspect extends Subject {
  text: string;
}

interface Explained {
  name: string;
  writes: number;
  verdicts: { name: string; reason: string; rule: string | null }[];
}

interface Details {
  summary: string;
  facts: [label: string, text: string][];
  causes: Cause[];
  stopgap: Stopgap | null;
  /** Lines of Markdown. */
  ticket: string[];
  /** A finding about a manifest has none. */
  seen?: Seen;
}

interface Seen extends Load {
  openedAt: number;
  ending: string | null;
  timesBefore: number;
  before: [openedAt: number, closedAt: number][];
  identities: { text: string; commands: string[] }[];
  course: Course | null;
  /** Oldest first. */
  writes: Write[];
  /** Explains the letters that stand for values, if there are any. */
  hidden: string | null;
}

interface Cause {
  heading: string;
  code: string;
  evidence: string;
  instruction: string;
  /** Lines of YAML. */
  setting: string[];
  /** The shell commands that the instruction and the evidence name. */
  command: string | null;
  check: string | null;
  risk: string;
}

interface Stopgap {
  action: string;
  /** Shell commands. */
  command: string;
  undo: string;
  risk: string;
}

interface Course {
  hpa: string;
  readings: string;
  points: [at: number, replicas: number, percentOfTarget: number | null][];
}

type Action =
  | "created"
  | "updated"
  | "deleted"
  | "unstored"
  | "rejected"
  | "completed"
  | "failed"
  | "orphaned";

interface Write {
  at: number;
  lane: string;
  action: Action;
  /**
   * What it left in the loop's main field, and the same in up to three characters.
   * An empty tag is of a value that cannot be told from others.
   */
  value: string | null;
  tag: string | null;
  changes: Change[];
  changesLeftOut?: number;
  /** Only its time, its writer and its value were kept. */
  isPartial?: boolean;
  member?: string;
  reason?: string | null;
}

interface Change {
  field: string;
  sides: [before: string | null, after: string | null];
  isReordering?: boolean;
}
