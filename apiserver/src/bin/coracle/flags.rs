//! The command line. Flags that kube-apiserver has keep its names and forms.

mod admission;
mod audit;
mod authentication;
mod authorization;
mod command_line;
mod control_plane;
mod diagnostics;
mod encryption;
mod etcd;
mod front_proxy;
mod kubeconfig;
mod kubelet;
mod load;
mod logging;
mod place;
mod release;
mod review;
mod serving;
mod setup;
mod snapshots;
mod stock;
mod tls;
mod token;

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use coracle::{ClusterName, Config};
use ipnet::IpNet;

pub use self::command_line::parse;
pub use self::diagnostics::{Output, Status};
pub use self::etcd::Migrate;
pub use self::kubeconfig::Kubeconfig;
pub(crate) use self::review::Word;
pub use self::setup::{Choices, Cni, Setup, listed};
pub use self::token::{Token, TokenAction};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub place: place::PlaceFlags,
    /// Whether `--data-dir` is only where a temporary directory is made.
    #[arg(skip)]
    keeps_nothing: bool,
    /// What the kubeconfigs call this cluster. Those of clusters with different names can be merged.
    #[arg(long, value_name = "NAME", default_value_t)]
    cluster_name: ClusterName,
    /// The address to listen on.
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind_address: IpAddr,
    /// The port to listen on. 0 picks a free one, which is the default with --temporary.
    #[arg(long, value_name = "PORT", default_value = "6443", default_value_if("temporary", "true", "0"))]
    secure_port: u16,
    /// The address at which the cluster reaches this server [default: the bind address, or the default route's]
    #[arg(long, value_name = "IP")]
    advertise_address: Option<IpAddr>,
    /// One more name or address for the serving certificate.
    #[arg(long, value_name = "HOST", value_parser = host)]
    external_hostname: Option<String>,
    /// Bearer tokens, as CSV lines: token,user,uid,"group1,group2"
    #[arg(long, value_name = "FILE")]
    token_auth_file: Option<PathBuf>,
    /// Let requests without credentials read /version and the health paths.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    anonymous_auth: bool,
    /// Keep present objects and recent changes in memory. This changes speed, never answers.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    watch_cache: bool,
    /// The most memory that the cache takes. What does not fit is read from the store.
    /// [default: 128Mi, or a quarter of the cgroup's memory limit if that is less]
    #[arg(long, value_name = "QUANTITY", value_parser = bytes)]
    watch_cache_budget: Option<usize>,
    /// How much history lists and watches can reach back into. 0 keeps all of it.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    etcd_compaction_interval: Duration,
    /// How long Events are kept. 0 keeps them for ever.
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    event_ttl: Duration,
    /// Reach webhooks and aggregated APIs at their endpoints instead of their cluster IP, which needs no kube-proxy.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    enable_aggregator_routing: bool,
    /// The longest that a request other than a watch may take.
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = positive_duration)]
    request_timeout: Duration,
    /// The addresses for Services: one range, or one of each IP family.
    #[arg(long, value_name = "CIDRS", default_value = "10.96.0.0/16", value_delimiter = ',', action = ArgAction::Set)]
    service_cluster_ip_range: Vec<IpNet>,
    /// The node ports for Services, both ends included.
    #[arg(long, value_name = "FIRST-LAST", default_value = "30000-32767", value_parser = port_range)]
    service_node_port_range: RangeInclusive<u16>,
    #[command(flatten)]
    informers: diagnostics::InformerFlags,
    #[command(flatten)]
    pub logging: logging::LoggingFlags,
    #[command(flatten)]
    load: load::LoadFlags,
    #[command(flatten)]
    encryption: encryption::EncryptionFlags,
    #[command(flatten)]
    serving: serving::ServingFlags,
    #[command(flatten)]
    release: release::ReleaseFlags,
    #[command(flatten)]
    control_plane: control_plane::ControlPlaneFlags,
    #[command(flatten)]
    authentication: authentication::AuthenticationFlags,
    #[command(flatten)]
    authorization: authorization::AuthorizationFlags,
    #[command(flatten)]
    tls: tls::TlsFlags,
    #[command(flatten)]
    audit: audit::AuditFlags,
    #[command(flatten)]
    admission: admission::AdmissionFlags,
    #[command(flatten)]
    front_proxy: front_proxy::FrontProxyFlags,
    #[command(flatten)]
    kubelet: kubelet::KubeletFlags,
    #[command(flatten)]
    snapshots: snapshots::SnapshotFlags,
    #[command(flatten)]
    etcd: etcd::EtcdFlags,
}

impl Serve {
    pub fn into_config(self) -> Config {
        let mut config = self.place.into_config();
        config.temporary |= self.keeps_nothing;
        config.cluster_name = self.cluster_name;
        self.serving.apply(&mut config);
        config.bind_address = self.bind_address;
        config.secure_port = self.secure_port;
        config.advertise_address = self.advertise_address;
        config.external_hostname = self.external_hostname;
        self.release.apply(&mut config);
        self.tls.apply(&mut config);
        config.token_auth_file = self.token_auth_file;
        config.anonymous_auth = self.anonymous_auth;
        self.encryption.apply(&mut config);
        self.logging.apply(&mut config);
        self.authentication.apply(&mut config.authentication);
        config.authorization = self.authorization.into_config();
        config.etcd = self.etcd.into_config();
        config.watch_cache = self.watch_cache;
        config.watch_cache_budget = self.watch_cache_budget.unwrap_or(config.watch_cache_budget);
        self.informers.apply(&mut config.informers);
        config.compaction_interval = self.etcd_compaction_interval;
        config.admission = self.admission.into_config();
        self.snapshots.apply(&mut config.snapshots);
        config.event_ttl = self.event_ttl;
        self.audit.apply(&mut config.audit);
        self.control_plane.apply(&mut config);
        config.enable_aggregator_routing = self.enable_aggregator_routing;
        config.front_proxy = self.front_proxy.into_config();
        config.kubelet = self.kubelet.into_config();
        config.request_timeout = self.request_timeout;
        self.load.apply(&mut config);
        config.service_cluster_ip_range = self.service_cluster_ip_range;
        config.service_node_port_range = self.service_node_port_range;
        config
    }
}

/// `--flag=` is Go's way to give an empty list.
fn list(names: Vec<String>) -> Vec<String> {
    names.into_iter().filter(|name| !name.is_empty()).collect()
}

fn boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("give true or false"),
    }
}

fn bytes(text: &str) -> Result<usize, String> {
    let amount = text.parse::<coracle_schema::Quantity>().ok().filter(|amount| amount.milli_value() % 1000 == 0);
    amount.and_then(|amount| amount.value().try_into().ok()).ok_or_else(|| "give whole bytes, such as 64Mi".to_owned())
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed =
        coracle_schema::duration::parse(text).map_err(|error| format!("{error}; give one such as 90s or 1h30m"))?;
    parsed.try_into().map_err(|_| "it must not be negative".to_owned())
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or_else(|| "it must be more than 0".to_owned())
}

fn host(text: &str) -> Result<String, &'static str> {
    let name = text.to_ascii_lowercase();
    let valid = name.parse::<IpAddr>().is_ok() || coracle_kinds::rules::names::dns_subdomain(&name).is_empty();
    valid.then_some(name).ok_or("give a DNS name or an IP address")
}

/// `30000-30099`, `30000+99` or a single port.
fn port_range(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let parse = || {
        let (first, second) = text.split_once(['-', '+']).unwrap_or((text, text));
        let (first, second) = (first.trim().parse::<u16>().ok()?, second.trim().parse().ok()?);
        Some(first..=if text.contains('+') { first.checked_add(second)? } else { second })
    };
    parse().ok_or("give a range of ports such as 30000-32767")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::Command;

    fn config(flags: &str) -> Result<Config, String> {
        let words = format!("--data-dir d {flags}");
        let words = review::split(&serve(), words.split_whitespace().map(Into::into));
        let Command::Serve(serve) = command_line::parse_serve(&serve(), &words)?.0.command else { panic!("not serve") };
        Ok(serve.into_config())
    }

    fn serve() -> clap::Command {
        Serve::augment_args(clap::Command::new("serve"))
    }

    #[test]
    fn no_flag_that_works_is_listed_as_ignored_or_refused() {
        for flag in serve().get_arguments().filter_map(|flag| flag.get_long()) {
            assert!(stock::find(flag).is_none(), "{flag}");
        }
    }

    #[test]
    fn command_lines_that_mean_the_same_to_kube_apiserver_do_here() {
        for (one, other) in [
            ("--controllers=* --controllers -namespace", "--controllers=*,-namespace"),
            ("--authorization-mode=RBAC --authorization-mode=Node", "--authorization-mode=RBAC,Node"),
            ("--enable-admission-plugins=A --enable-admission-plugins=B", "--enable-admission-plugins=A,B"),
            ("--etcd-servers=a:1 --etcd-servers=b:1", "--etcd-servers=a:1,b:1"),
            ("--feature-gates=A=1 --feature-gates=B=1,A=0", "--feature-gates=A=0,B=1"),
            ("--runtime-config=v1 --runtime-config=batch/v1=0", "--runtime-config=v1,batch/v1=0"),
            ("--api-audiences=a --api-audiences= --api-audiences=b", "--api-audiences=a,b"),
            (
                "--service-cluster-ip-range=10.1.0.0/16 --service-cluster-ip-range=10.2.0.0/16",
                "--service-cluster-ip-range=10.2.0.0/16",
            ),
            ("--secure_port 1", "--secure-port=1"),
            ("--token-auth-file=a --token-auth-file=", ""),
            ("--token-auth-file= --token-auth-file=a", "--token-auth-file=a"),
            ("--enable-logs-handler --enable-logs-handler=F --apiserver-count 3 --storage-backend=etcd3", ""),
        ] {
            assert_eq!(format!("{:?}", config(one).unwrap()), format!("{:?}", config(other).unwrap()), "{one}");
        }
    }

    #[test]
    fn the_flags_and_the_library_have_the_same_defaults() {
        assert_eq!(format!("{:?}", config("").unwrap()), format!("{:?}", Config::new("d")));
    }

    #[test]
    fn flags_take_the_forms_of_go() {
        assert!(!config("--watch-cache=False").unwrap().watch_cache);
        assert!(config("--watch-cache=false --watch-cache --v=2").unwrap().watch_cache);
        assert_eq!(config("--etcd-compaction-interval 1m30s").unwrap().compaction_interval, Duration::from_secs(90));
        assert_eq!(config("--service-node-port-range=80+2").unwrap().service_node_port_range, 80..=82);
        assert_eq!(config("--watch-cache-budget=1.5Mi").unwrap().watch_cache_budget, 3 << 19);
        let release =
            config("--emulated-version=kube=1.35 --feature-gates=kube:A=1,B=false, --runtime-config=v1").unwrap();
        assert_eq!(release.emulated_version.as_deref(), Some("1.35"));
        assert_eq!(release.feature_gates, [("A".to_owned(), true), ("B".to_owned(), false)].into());
        assert_eq!(release.runtime_config, [("v1".to_owned(), true)].into());
        for bad in ["-1Mi", "64m", "64MB"] {
            assert!(config(&format!("--watch-cache-budget={bad}")).is_err(), "{bad}");
        }
        for bad in ["--watch-cache=no", "--event-ttl=5", "--event-ttl=-1s", "--etcd-prefix=/x", "--request-timeout=0"] {
            assert!(config(bad).is_err(), "{bad}");
        }
    }
}
