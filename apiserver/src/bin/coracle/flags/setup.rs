//! The flags of `coracle setup`.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

#[derive(Args)]
pub struct Setup {
    /// Write the files under this directory, as if it were /, and start nothing. It needs --node-name.
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Join the cluster that this output of `coracle token create` leads to. Only the kubelet and kube-proxy run.
    /// Give - for standard input.
    #[arg(long, value_name = "FILE")]
    pub join: Option<PathBuf>,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cni {
    /// A bridge for the pods of a single box.
    Bridge,
    /// Leave the pod network to a plugin such as flannel.
    None,
}

/// A later run keeps whatever it is not given again.
#[derive(Default, Args, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Choices {
    /// The name of this machine's Node [default: its host name]
    #[arg(long, value_name = "NAME")]
    pub node_name: Option<String>,
    /// The cluster's name in its kubeconfigs, so that those of several can be merged [default: coracle]
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_name: Option<String>,
    /// This machine's address in the cluster [default: that of the default route]
    #[arg(long, value_name = "IP")]
    pub advertise_address: Option<IpAddr>,
    /// The addresses for pods: one range, or one of each IP family. Each node gets a /24, or a /64 of IPv6
    /// [default: 10.244.0.0/16]
    #[arg(long, value_name = "CIDRS", value_delimiter = ',')]
    #[serde(default, with = "ranges")]
    pub cluster_cidr: Vec<IpNet>,
    /// The addresses for Services, of the same families. The tenth of the first is for cluster DNS [default: 10.96.0.0/16]
    #[arg(long, value_name = "CIDRS", value_delimiter = ',')]
    #[serde(default, with = "ranges")]
    pub service_cluster_ip_range: Vec<IpNet>,
    /// Run kube-controller-manager and kube-scheduler in place of the built-in ones [default: false]
    #[arg(long, value_name = "BOOL", value_parser = super::boolean, num_args = 0..=1, default_missing_value = "true")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stock_components: Option<bool>,
    /// The pod network [default: bridge, or none with --join]
    #[arg(long, value_name = "KIND")]
    pub cni: Option<Cni>,
}

impl Choices {
    pub fn or(self, earlier: Choices) -> Choices {
        let given_or = |given: Vec<IpNet>, earlier| if given.is_empty() { earlier } else { given };
        Choices {
            node_name: self.node_name.or(earlier.node_name),
            cluster_name: self.cluster_name.or(earlier.cluster_name),
            advertise_address: self.advertise_address.or(earlier.advertise_address),
            cluster_cidr: given_or(self.cluster_cidr, earlier.cluster_cidr),
            service_cluster_ip_range: given_or(self.service_cluster_ip_range, earlier.service_cluster_ip_range),
            stock_components: self.stock_components.or(earlier.stock_components),
            cni: self.cni.or(earlier.cni),
        }
    }
}

/// As a flag takes them.
pub fn listed(ranges: &[IpNet]) -> String {
    ranges.iter().map(IpNet::to_string).collect::<Vec<_>>().join(",")
}

mod ranges {
    use ipnet::IpNet;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(ranges: &[IpNet], out: S) -> Result<S::Ok, S::Error> {
        (!ranges.is_empty()).then(|| super::listed(ranges)).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
        let list = Option::<String>::deserialize(input)?;
        list.iter().flat_map(|list| list.split(',')).map(|text| text.parse().map_err(D::Error::custom)).collect()
    }
}
