//! The flags of kube-apiserver that `coracle serve` does not have, and what becomes of each.

use self::Class::{Ignored, Refused};
use self::Form::{Bool, Duration, Integer, List, Text};

pub(super) struct Stock {
    pub(super) name: &'static str,
    pub(super) form: Form,
    pub(super) class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Bool,
    Duration,
    Integer,
    Text,
    /// Each repetition adds to it. In the other forms the last one wins.
    List,
}

#[derive(Clone, Copy)]
pub(super) enum Class {
    /// With the reason why it has no meaning here.
    Ignored(&'static str),
    /// Ignoring it would weaken security or change answers, unless it has one of the `harmless` values.
    Refused { harmless: &'static [&'static str], cure: &'static str },
}

impl Form {
    /// One spelling for each value, so that `--flag=F` and `--flag=false` compare as equal.
    pub(super) fn canonical(self, text: &str) -> Result<String, String> {
        match self {
            Bool => Ok(super::boolean(text)?.to_string()),
            Duration => super::duration(text).map(|duration| format!("{duration:?}")),
            Integer => Ok(text.parse::<i64>().or(Err("give a whole number"))?.to_string()),
            Text | List => Ok(text.to_owned()),
        }
    }
}

pub(super) fn find(name: &str) -> Option<&'static Stock> {
    FLAGS.iter().find(|flag| flag.name == name)
}

const fn ignored(name: &'static str, form: Form, reason: &'static str) -> Stock {
    Stock { name, form, class: Ignored(reason) }
}

const fn refused(name: &'static str, form: Form, harmless: &'static [&'static str], cure: &'static str) -> Stock {
    Stock { name, form, class: Refused { harmless, cure } }
}

pub(super) const NO_ABAC: &str = "write the ABAC policy as RBAC roles and bindings";
const ONE_CACHE: &str = "one cache serves all resources, within --watch-cache-budget";
const NO_CANDIDATES: &str = "coordinated leader election is not served";
const ALL_METRICS: &str = "/metrics always has the same metrics and labels";
const NO_POLLING: &str = "etcd is not polled for metrics";
const ONE_PROBE: &str = "the health checks read the outcome of a standing probe of etcd";
const NO_PROFILES: &str = "there is no Go runtime to profile";
const ONE_STREAM: &str = "each line of the log goes to standard error at once";
const NO_PEERS: &str = "no request is passed on to another API server";
const PORT_OPENS_LAST: &str = "the port opens only once the start is complete";
const NO_LATER_APIS: &str = "raise --emulated-version to have a later minor's APIs";

#[rustfmt::skip]
pub(super) const FLAGS: &[Stock] = &[
    ignored("allow-metric-labels", List, ALL_METRICS),
    ignored("allow-metric-labels-manifest", Text, ALL_METRICS),
    ignored("apiserver-count", Integer, "servers on one etcd count each other by their leases"),
    ignored("contention-profiling", Bool, NO_PROFILES),
    ignored("coordinated-leadership-lease-duration", Duration, NO_CANDIDATES),
    ignored("coordinated-leadership-renew-deadline", Duration, NO_CANDIDATES),
    ignored("coordinated-leadership-retry-period", Duration, NO_CANDIDATES),
    ignored("debug-socket-path", Text, NO_PROFILES),
    ignored("default-watch-cache-size", Integer, ONE_CACHE),
    ignored("delete-collection-workers", Integer, "the pace of deleting a collection is not adjustable"),
    ignored("disabled-metrics", List, ALL_METRICS),
    ignored("etcd-count-metric-poll-period", Duration, NO_POLLING),
    ignored("etcd-db-metric-poll-interval", Duration, NO_POLLING),
    ignored("etcd-healthcheck-timeout", Duration, ONE_PROBE),
    ignored("etcd-readycheck-timeout", Duration, ONE_PROBE),
    ignored("kubelet-read-only-port", Integer, "that port is never called"),
    ignored("lease-reuse-duration-seconds", Integer, "the Events of one minute always share an etcd lease"),
    ignored("livez-grace-period", Duration, PORT_OPENS_LAST),
    ignored("log-flush-frequency", Duration, ONE_STREAM),
    ignored("log-json-info-buffer-size", Text, ONE_STREAM),
    ignored("log-json-split-stream", Bool, ONE_STREAM),
    ignored("log-text-info-buffer-size", Text, ONE_STREAM),
    ignored("log-text-split-stream", Bool, ONE_STREAM),
    ignored("peer-advertise-ip", Text, NO_PEERS),
    ignored("peer-advertise-port", Text, NO_PEERS),
    ignored("permit-address-sharing", Bool, "SO_REUSEADDR is always set"),
    ignored("show-hidden-metrics-for-version", Text, ALL_METRICS),
    ignored("shutdown-send-retry-after", Bool, "a stop refuses new requests, and is over within seconds"),
    ignored("shutdown-watch-termination-grace-period", Duration, "a stop ends every watch cleanly and at once"),
    ignored("storage-initialization-timeout", Duration, PORT_OPENS_LAST),
    ignored("storage-media-type", Text, "etcd is written in protobuf, and read in every encoding"),
    ignored("tracing-config-file", Text, "no traces are recorded"),
    ignored("vmodule", List, "it names Go source files; use --v"),
    ignored("watch-cache-sizes", List, ONE_CACHE),

    refused("admission-control", List, &[""], "use --enable-admission-plugins and --disable-admission-plugins"),
    refused("aggregator-reject-forwarding-redirect", Bool, &["true"], "have the backend answer without a redirect"),
    refused("authorization-policy-file", Text, &[""], NO_ABAC),
    refused("egress-selector-config-file", Text, &[""], "give the server a route to nodes and Services"),
    refused("emulation-forward-compatible", Bool, &["false"], NO_LATER_APIS),
    refused("enable-garbage-collector", Bool, &["true"], "leave it out, and run a garbage collector"),
    refused("enable-logs-handler", Bool, &["false"], "read /var/log on the machine"),
    refused("etcd-servers-overrides", List, &[""], "keep all resources in the etcd of --etcd-servers"),
    refused("max-connection-bytes-per-sec", Integer, &["0"], "limit bandwidth in a proxy or the kernel"),
    refused("min-compatibility-version", List, &[""], "use --emulated-version"),
    refused("peer-ca-file", Text, &[""], "give all servers the same --emulated-version"),
    refused("runtime-config-emulation-forward-compatible", Bool, &["false"], NO_LATER_APIS),
    refused("service-account-signing-endpoint", Text, &[""], "use --service-account-signing-key-file"),
    refused("storage-backend", Text, &["", "etcd3"], "give etcd3"),
];

/// For the end of `--help`.
pub(super) fn summary() -> String {
    let names = |is_ignored: bool| {
        let chosen = FLAGS.iter().filter(|flag| matches!(flag.class, Ignored(_)) == is_ignored);
        chosen.map(|flag| format!("  --{}\n", flag.name)).collect::<String>()
    };
    let (ignored, refused) = (names(true), names(false));
    format!("Flags of kube-apiserver that are ignored:\n{ignored}\nRefused, unless set to their defaults:\n{refused}")
}
