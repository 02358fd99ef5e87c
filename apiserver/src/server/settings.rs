//! The share of the [`Config`] that each part is given, where that is more than one of its fields.

use std::sync::Arc;

use super::Config;
use crate::access::AuthenticationSettings;
use crate::apis::services::OwnServiceSettings;
use crate::http;
use crate::operations::certificates;
use crate::operations::cluster_keys::GivenKeys;
use crate::persistence::encryption::Keyring;

impl Config {
    pub(super) fn for_store(&self, keyring: Option<Arc<Keyring>>) -> coracle_storage::Options {
        let mut options = coracle_storage::Options::default();
        options.watch_cache = self.watch_cache;
        options.cache_bytes = self.watch_cache_budget;
        options.compaction_interval = self.compaction_interval;
        options.scrub = keyring.is_some();
        options.codec = keyring.map(|keyring| keyring as _);
        options.etcd_patience = self.request_timeout;
        options
    }

    pub(super) fn given_keys(&self) -> GivenKeys {
        GivenKeys {
            authority: self.tls.cert_file.is_some() || self.authentication.client_ca_file.is_some(),
            token_key: self.authentication.service_account.signing_key_file.is_some(),
            front_proxy: self.front_proxy.proxy_client_cert_file.is_some(),
        }
    }

    /// A temporary server's authority is new at each start. In a cluster that has its own, nobody else hears of it.
    pub(super) fn shares_authority(&self) -> bool {
        !(self.temporary && self.etcd.is_used() && self.authentication.client_ca_file.is_some())
    }

    pub(super) fn for_own_service(&self) -> OwnServiceSettings {
        OwnServiceSettings { reconciler: self.endpoint_reconciler_type, node_port: self.kubernetes_service_node_port }
    }

    pub(super) fn for_authentication(&self) -> AuthenticationSettings<'_> {
        AuthenticationSettings {
            authentication: &self.authentication,
            front_proxy: &self.front_proxy,
            anonymous_auth: self.anonymous_auth,
            shares_authority: self.shares_authority(),
            token_auth_file: self.token_auth_file.as_deref(),
            external_hostname: self.external_hostname.as_deref(),
        }
    }

    pub(super) fn for_certificates(&self) -> certificates::Settings<'_> {
        certificates::Settings {
            tls: &self.tls,
            cluster_name: &self.cluster_name,
            component_credentials: &self.component_credentials,
            client_ca_file: self.authentication.client_ca_file.as_deref(),
            external_hostname: self.external_hostname.as_ref(),
            bind_address: self.bind_address,
            service_cluster_ip_range: &self.service_cluster_ip_range,
        }
    }

    pub(super) fn for_http(&self) -> http::Settings {
        http::Settings {
            request_timeout: self.request_timeout,
            min_request_timeout: self.min_request_timeout,
            compaction_interval: self.compaction_interval,
            max_requests_inflight: self.max_requests_inflight,
            max_mutating_requests_inflight: self.max_mutating_requests_inflight,
            max_streams: self.kubelet.max_streams,
            enable_priority_and_fairness: self.enable_priority_and_fairness,
            profiling: self.profiling,
            verbosity: self.verbosity.clone(),
        }
    }
}
