//! The objects named `kubernetes`: the default ServiceCIDR, and the Service that leads to this server.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use coracle_kinds::IpFamily;
use coracle_registry::{ApiError, Call, Change, DeleteOptions, Registry, ensure, unless_gone};
use coracle_schema::{Cursor, Value, json, time};
use futures_util::future::try_join;
use tokio::sync::watch;

use super::cluster_ips::readiness;
use super::{NETWORKING, Services};

pub(super) const NAME: &str = "kubernetes";
const NAMESPACE: &str = "default";
const DISCOVERY: &str = "discovery.k8s.io/v1";

/// The `apiVersion`, plural and namespace of each object.
pub(super) const PLACES: [(&str, &str, &str); 4] = [
    (NETWORKING, "servicecidrs", ""),
    ("v1", "services", NAMESPACE),
    ("v1", "endpoints", NAMESPACE),
    (DISCOVERY, "endpointslices", NAMESPACE),
];

/// Who keeps the endpoints of the `kubernetes` Service.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndpointReconciler {
    /// The server lists itself, and on etcd every other live server.
    #[default]
    Lease,
    /// Somebody else does.
    None,
}

#[derive(Clone, Copy)]
pub(crate) struct OwnServiceSettings {
    pub(crate) reconciler: EndpointReconciler,
    pub(crate) node_port: Option<u16>,
}

/// Each method writes only if its object is missing or wrong.
#[derive(Clone)]
pub(super) struct OwnObjects {
    pub(super) services: Arc<Services>,
    pub(super) registry: Arc<Registry>,
    /// Where the cluster reaches this server.
    pub(super) address: watch::Receiver<SocketAddr>,
    pub(super) settings: OwnServiceSettings,
}

impl OwnObjects {
    fn cidrs(&self) -> Vec<String> {
        self.services.ranges.iter().map(ToString::to_string).collect()
    }

    /// Services have addresses from the stored range, so it only ever gains the other family.
    /// Returns whether it is what the flag says.
    pub(super) async fn range(&self) -> Result<bool, ApiError> {
        let (endpoint, cidrs) = (self.registry.endpoint(NETWORKING, "servicecidrs")?, self.cidrs());
        let Some(stored) = endpoint.find("", NAME).await? else {
            let object = json!({"metadata": {"name": NAME}, "spec": {"cidrs": cidrs}});
            return ensure(&self.registry, NETWORKING, "servicecidrs", object).await.map(|()| true);
        };
        if cidrs.len() == 2 && stored["spec"]["cidrs"] == json!([cidrs[0]]) {
            let extend = |object: &mut Value| {
                object["spec"]["cidrs"] = json!(cidrs);
                Ok(())
            };
            return endpoint.edit(&Call::system("", NAME), extend).await.map(|_| true);
        }
        Ok(stored["spec"]["cidrs"] == json!(cidrs))
    }

    /// A Ready condition that is there, true or false, is the controller manager's business.
    pub(super) async fn range_status(&self) -> Result<(), ApiError> {
        let endpoint = self.registry.endpoint(NETWORKING, "servicecidrs")?;
        let unmarked = |stored: &Value| {
            stored["spec"]["cidrs"] == json!(self.cidrs())
                && stored["metadata"]["deletionTimestamp"].is_null()
                && readiness(stored).is_none()
        };
        if endpoint.find("", NAME).await?.as_ref().is_some_and(unmarked) {
            let ready = json!({
                "type": "Ready", "status": "True", "message": "Kubernetes default Service CIDR is ready",
                "lastTransitionTime": time::format(jiff::Timestamp::now()),
            });
            let config = json!({
                "apiVersion": NETWORKING, "kind": "ServiceCIDR", "metadata": {"name": NAME},
                "status": {"conditions": [ready]},
            });
            let call = Call {
                subresource: "status".to_owned(),
                field_manager: "kubernetes-service-cidr-controller".to_owned(),
                ..Call::system("", NAME)
            };
            endpoint.update(&call, &Change::Apply { config, force: true, repeated: Vec::new() }).await?;
        }
        Ok(())
    }

    /// With `reset`, an existing Service gets this server's port. Otherwise it may be edited freely.
    pub(super) async fn service(&self, reset: bool) -> Result<(), ApiError> {
        let endpoint = self.registry.endpoint("v1", "services")?;
        let port = self.address.borrow().port();
        let mut ports = json!([{"name": "https", "protocol": "TCP", "port": 443, "targetPort": port}]);
        let mut kind = "ClusterIP";
        if let Some(node_port) = self.settings.node_port {
            (ports[0]["nodePort"], kind) = (json!(node_port), "NodePort");
        }
        match endpoint.find(NAMESPACE, NAME).await? {
            None => {
                let labels = json!({"component": "apiserver", "provider": "kubernetes"});
                let address = self.services.own_address().map(|address| address.to_string());
                let object = json!({
                    "metadata": {"name": NAME, "namespace": NAMESPACE, "labels": labels},
                    "spec": {"type": kind, "ports": ports, "clusterIP": address, "ipFamilyPolicy": "SingleStack"},
                });
                ensure(&self.registry, "v1", "services", object).await
            }
            Some(stored) if reset && (stored["spec"]["ports"] != ports || stored["spec"]["type"] != kind) => {
                let point_here = |object: &mut Value| {
                    object["spec"]["ports"] = ports.clone();
                    object["spec"]["type"] = kind.into();
                    Ok(())
                };
                endpoint.edit(&Call::system(NAMESPACE, NAME), point_here).await.map(drop)
            }
            Some(_) => Ok(()),
        }
    }

    /// The addresses at which pods dial the server. There are none while the Service is missing.
    pub(super) async fn cluster_ips(&self) -> Result<Vec<IpAddr>, ApiError> {
        let stored = self.registry.endpoint("v1", "services")?.find(NAMESPACE, NAME).await?.unwrap_or_default();
        Ok(Cursor::untyped(&stored).get("spec.clusterIPs").strings().filter_map(|ip| ip.parse().ok()).collect())
    }

    /// This server's address, or those of all the live ones on its etcd. A slice takes one family, and
    /// every server must choose the same.
    async fn addresses(&self) -> Result<Vec<IpAddr>, ApiError> {
        let mut live = Vec::new();
        if self.services.ledger.is_shared() {
            live = crate::persistence::etcd::live_addresses(self.registry.store()).await?;
        }
        let is_primary = |ip: &IpAddr| self.services.ranges[0].addr().is_ipv4() == ip.is_ipv4();
        if live.iter().any(is_primary) {
            live.retain(is_primary);
        }
        if live.is_empty() {
            live.push(self.address.borrow().ip().to_canonical());
        }
        // In a pod, that address is the pod itself.
        live.retain(|ip| !ip.is_loopback());
        Ok(live)
    }

    /// Servers on one etcd may have different ports, and there is room for one. Only `reset` puts this one's in.
    pub(super) async fn endpoints(&self, reset: bool) -> Result<(), ApiError> {
        if self.settings.reconciler == EndpointReconciler::None {
            return Ok(());
        }
        let ips = self.addresses().await?;
        if ips.is_empty() {
            return try_join(self.remove("v1", "endpoints"), self.remove(DISCOVERY, "endpointslices")).await.map(drop);
        }
        let port = self.address.borrow().port();
        let mut ports = json!([{"name": "https", "protocol": "TCP", "port": port}]);
        if self.services.ledger.is_shared() && !reset {
            let stored = self.registry.endpoint("v1", "endpoints")?.find(NAMESPACE, NAME).await?.unwrap_or_default();
            if let Some(port) = stored["subsets"][0]["ports"][0]["port"].as_u64() {
                ports[0]["port"] = port.into();
            }
        }
        let each = |entry: fn(&IpAddr) -> Value| ips.iter().map(entry).collect::<Value>();
        let subsets = [("subsets", json!([{"addresses": each(|ip| json!({"ip": ip})), "ports": ports}]))];
        let slice = [
            ("addressType", IpFamily::of(ips[0]).name().into()),
            ("endpoints", each(|ip| json!({"addresses": [ip], "conditions": {"ready": true}}))),
            ("ports", ports),
        ];
        try_join(
            self.keep("v1", "endpoints", ("endpointslice.kubernetes.io/skip-mirror", "true"), &subsets),
            self.keep(DISCOVERY, "endpointslices", ("kubernetes.io/service-name", NAME), &slice),
        )
        .await
        .map(drop)
    }

    async fn remove(&self, api_version: &str, plural: &str) -> Result<(), ApiError> {
        let endpoint = self.registry.endpoint(api_version, plural)?;
        unless_gone(endpoint.delete(&Call::system(NAMESPACE, NAME), &DeleteOptions::default()).await)
    }

    /// Makes an object have `label` and `fields`, and leaves the rest of it alone.
    async fn keep(
        &self,
        api_version: &str,
        plural: &str,
        label: (&str, &str),
        fields: &[(&str, Value)],
    ) -> Result<(), ApiError> {
        // A server on a link-local address says so, though clients may not write such an address.
        let endpoint = self.registry.endpoint(api_version, plural)?.unvalidated(self.services.ledger.exemption);
        let call = Call::system(NAMESPACE, NAME);
        let amended = |mut object: Value| {
            object["metadata"]["labels"][label.0] = label.1.into();
            fields.iter().for_each(|(field, value)| object[field] = value.clone());
            object
        };
        if let Some(stored) = endpoint.find(NAMESPACE, NAME).await? {
            let wanted = amended(stored.clone());
            if wanted == stored {
                return Ok(());
            }
            if wanted["addressType"] == stored["addressType"] {
                let amend = |object: &mut Value| {
                    *object = amended(object.take());
                    Ok(())
                };
                return endpoint.edit(&call, amend).await.map(drop);
            }
            // Readers rely on a slice keeping its address type.
            endpoint.delete(&call, &DeleteOptions::default()).await?;
        }
        endpoint.create(&call, amended(json!({"metadata": {"name": NAME}}))).await.map(drop)
    }
}
