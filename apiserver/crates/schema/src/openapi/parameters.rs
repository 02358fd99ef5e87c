//! The path and query parameters of the API's operations.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Parameter {
    pub name: &'static str,
    /// `path` or `query`.
    pub place: &'static str,
    pub json_type: &'static str,
    pub description: &'static str,
}

const fn query(name: &'static str, json_type: &'static str, description: &'static str) -> Parameter {
    Parameter { name, place: "query", json_type, description }
}

const fn segment(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, place: "path", json_type: "string", description }
}

/// Each applies to the paths that have its name in braces.
pub(super) const SEGMENTS: &[Parameter] = &[
    segment("name", "The name of the object."),
    segment("namespace", "The namespace to work in."),
    segment("path", "The path to ask the target for."),
];

pub(super) const PRETTY: &[Parameter] = &[query("pretty", "string", "Indents the answer if 'true'.")];

const DRY_RUN: Parameter = query("dryRun", "string", "With 'All', checks the request in full and stores nothing.");

pub(super) const WRITE: &[Parameter] = &[
    DRY_RUN,
    query("fieldManager", "string", "Who owns the fields that this request sets. An apply patch requires it."),
    query(
        "fieldValidation",
        "string",
        "What an unknown or repeated field causes: nothing ('Ignore'), a Warning header ('Warn', the default) or a \
         refusal ('Strict').",
    ),
];

pub(super) const READ: &[Parameter] =
    &[query("resourceVersion", "string", "The oldest version that will do. Unset means the present.")];

pub(super) const FORCE: &[Parameter] =
    &[query("force", "boolean", "Lets an apply patch take over fields that other managers own.")];

pub(super) const DELETE: &[Parameter] = &[
    DRY_RUN,
    query("gracePeriodSeconds", "integer", "How long the object may take to end. Zero removes it at once."),
    query(
        "ignoreStoreReadErrorWithClusterBreakingPotential",
        "boolean",
        "Asks to remove an object even if it cannot be read from storage.",
    ),
    query("orphanDependents", "boolean", "Deprecated: 'true' means the propagationPolicy 'Orphan'."),
    query(
        "propagationPolicy",
        "string",
        "Whether dependents stay ('Orphan'), go afterwards ('Background') or go first ('Foreground').",
    ),
];

pub(super) const SELECT: &[Parameter] = &[
    query("continue", "string", "The token from the page before. All pages show the same resource version."),
    query("fieldSelector", "string", "Keeps only the objects whose fields match."),
    query("labelSelector", "string", "Keeps only the objects whose labels match."),
    query("limit", "integer", "The most objects in one page. The list has a continue token if more may follow."),
    query("resourceVersion", "string", "The version to read at, or to watch from. Unset means the present."),
    query("resourceVersionMatch", "string", "Whether resourceVersion is 'Exact' or a lower bound ('NotOlderThan')."),
    query("sendInitialEvents", "boolean", "Starts a watch with the present state and a bookmark that marks its end."),
    query("shardSelector", "string", "Has no effect while the gate ShardedListAndWatch is off."),
    query("timeoutSeconds", "integer", "Ends the request after this long."),
];

pub(super) const WATCH: &[Parameter] = &[
    query("allowWatchBookmarks", "boolean", "Lets a watch report its position in BOOKMARK events."),
    query("watch", "boolean", "Streams changes instead of listing."),
];

const CONTAINER: Parameter = query("container", "string", "Which container, if the pod has several.");

pub(super) const LOG: &[Parameter] = &[
    CONTAINER,
    query("follow", "boolean", "Keeps sending new lines."),
    query("insecureSkipTLSVerifyBackend", "boolean", "Skips the check of the kubelet's certificate."),
    query("limitBytes", "integer", "Stops after this many bytes."),
    query("previous", "boolean", "Reads the log of the container's run before this one."),
    query("sinceSeconds", "integer", "Leaves out lines older than this."),
    query("stream", "string", "'Stdout', 'Stderr' or 'All'."),
    query("tailLines", "integer", "Starts this many lines before the end."),
    query("timestamps", "boolean", "Puts its time in front of each line."),
];

pub(super) const ATTACH: &[Parameter] = &[
    CONTAINER,
    query("stderr", "boolean", "Connects standard error."),
    query("stdin", "boolean", "Connects standard input."),
    query("stdout", "boolean", "Connects standard output."),
    query("tty", "boolean", "Uses a terminal."),
];

pub(super) const COMMAND: &[Parameter] =
    &[query("command", "string", "The program, then each argument. No shell is involved.")];

pub(super) const PORTS: &[Parameter] = &[query("ports", "integer", "The ports to forward over WebSocket.")];

pub(super) const PROXY: &[Parameter] = &[query("path", "string", "The path to ask the target for.")];
