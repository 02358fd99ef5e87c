//! The flags that say which etcd holds the cluster, and those of `coracle migrate`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use coracle::{EtcdConfig, Migration, MigrationTarget};

#[derive(Args)]
#[command(next_help_heading = "etcd")]
pub struct EtcdFlags {
    /// The members of the etcd that holds the cluster, such as https://10.0.0.1:2379,https://10.0.0.2:2379
    #[arg(long, value_name = "URLS", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    etcd_servers: Vec<String>,
    /// The authorities of etcd's certificates [default: the system's]
    #[arg(long, value_name = "FILE", requires = "etcd_servers")]
    etcd_cafile: Option<PathBuf>,
    /// The client certificate shown to etcd.
    #[arg(long, value_name = "FILE", requires_all = ["etcd_servers", "etcd_keyfile"])]
    etcd_certfile: Option<PathBuf>,
    /// The key of that certificate.
    #[arg(long, value_name = "FILE", requires = "etcd_certfile")]
    etcd_keyfile: Option<PathBuf>,
    /// What the cluster's keys in etcd start with.
    #[arg(long, value_name = "PREFIX", default_value = "/registry", requires = "etcd_servers")]
    etcd_prefix: String,
}

impl EtcdFlags {
    pub fn into_config(self) -> EtcdConfig {
        let mut config = EtcdConfig::default();
        config.servers = self.etcd_servers;
        config.cafile = self.etcd_cafile;
        config.certfile = self.etcd_certfile;
        config.keyfile = self.etcd_keyfile;
        config.prefix = self.etcd_prefix;
        config
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Etcd,
    Rocksdb,
}

#[derive(Args)]
pub struct Migrate {
    /// Where the cluster goes. It comes from the other.
    #[arg(long, value_name = "STORE", requires = "etcd_servers")]
    to: Target,
    /// The data directory that holds the RocksDB store, or is going to.
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
    /// The keys that decrypt the source and encrypt the target.
    #[arg(long, value_name = "FILE")]
    encryption_provider_config: Option<PathBuf>,
    /// How long Events are kept from the move on. 0 keeps them for ever.
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = super::duration)]
    event_ttl: Duration,
    /// With `--to rocksdb`: the cluster's keys, such as kubeadm's /etc/kubernetes/pki. ca.crt, ca.key, sa.key and
    /// the front proxy's authority are copied to the data directory.
    #[arg(long, value_name = "DIR")]
    pki_dir: Option<PathBuf>,
    /// Leave out and report what the target cannot hold, such as fields of a later Kubernetes, instead of failing.
    #[arg(long)]
    accept_loss: bool,
    #[command(flatten)]
    etcd: EtcdFlags,
}

impl Migrate {
    pub fn into_migration(self) -> Migration {
        let target = match self.to {
            Target::Etcd => MigrationTarget::Etcd,
            Target::Rocksdb => MigrationTarget::RocksDb,
        };
        let mut migration = Migration::new(target, self.data_dir, self.etcd.into_config());
        migration.encryption_provider_config = self.encryption_provider_config;
        migration.event_ttl = self.event_ttl;
        migration.pki_dir = self.pki_dir;
        migration.accept_loss = self.accept_loss;
        migration
    }
}
