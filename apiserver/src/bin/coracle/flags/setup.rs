//! The flags of `coracle setup`.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

#[derive(Args)]
pub struct Setup {
    /// Write the files under this directory, as if it were /, and start nothing.
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Join the cluster that this output of `coracle token create` leads to. Only the kubelet and kube-proxy run.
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
    /// This machine's address in the cluster [default: that of the default route]
    #[arg(long, value_name = "IP")]
    pub advertise_address: Option<IpAddr>,
    /// The addresses for pods. Each node gets a /24, or a /64 of IPv6 [default: 10.244.0.0/16]
    #[arg(long, value_name = "CIDR")]
    #[serde(default, with = "range")]
    pub cluster_cidr: Option<IpNet>,
    /// The addresses for Services. The tenth is for cluster DNS [default: 10.96.0.0/16]
    #[arg(long, value_name = "CIDR")]
    #[serde(default, with = "range")]
    pub service_cluster_ip_range: Option<IpNet>,
    /// The pod network [default: bridge, or none with --join]
    #[arg(long, value_name = "KIND")]
    pub cni: Option<Cni>,
}

impl Choices {
    pub fn or(self, earlier: Choices) -> Choices {
        Choices {
            node_name: self.node_name.or(earlier.node_name),
            advertise_address: self.advertise_address.or(earlier.advertise_address),
            cluster_cidr: self.cluster_cidr.or(earlier.cluster_cidr),
            service_cluster_ip_range: self.service_cluster_ip_range.or(earlier.service_cluster_ip_range),
            cni: self.cni.or(earlier.cni),
        }
    }
}

mod range {
    use ipnet::IpNet;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(range: &Option<IpNet>, out: S) -> Result<S::Ok, S::Error> {
        range.map(|range| range.to_string()).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<IpNet>, D::Error> {
        Option::<String>::deserialize(input)?.map(|text| text.parse().map_err(D::Error::custom)).transpose()
    }
}
