//! Where another server is: at a host name, or behind a Service.

use std::sync::{Arc, Weak};

use coracle_kinds::selector::LabelSelector;
use coracle_registry::{ApiError, Registry, Selectors};
use coracle_schema::Value;
use coracle_storage::At;

use super::{OutboundError, OwnListener};
use crate::base::values::items;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Address {
    Host { host: String, port: u16 },
    Service { namespace: String, name: String, port: u16 },
}

fn joined(host: &str, port: impl std::fmt::Display) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

impl Address {
    /// Reads a reference with `namespace`, `name` and `port`.
    pub(crate) fn of_service(reference: &Value) -> Self {
        let text = |field: &str| reference[field].as_str().unwrap_or_default().to_owned();
        let port = reference["port"].as_u64().and_then(|port| port.try_into().ok()).unwrap_or(443);
        Address::Service { namespace: text("namespace"), name: text("name"), port }
    }

    /// The name that the server's certificate must have.
    pub(crate) fn server_name(&self) -> String {
        match self {
            Address::Host { host, .. } => host.clone(),
            Address::Service { namespace, name, .. } => format!("{name}.{namespace}.svc"),
        }
    }

    pub(crate) fn authority(&self) -> String {
        let (Address::Host { port, .. } | Address::Service { port, .. }) = self;
        joined(&self.server_name(), port)
    }
}

/// Looks Services up. It does not keep the registry alive, so anything may hold one.
#[derive(Clone, Default)]
pub(crate) struct Resolver {
    registry: Weak<Registry>,
    to_endpoints: bool,
    pub(super) own_listener: Option<OwnListener>,
}

impl Resolver {
    /// With `to_endpoints`, a Service is reached at one of its endpoints instead of its cluster IP.
    pub(crate) fn new(registry: &Arc<Registry>, to_endpoints: bool, own_listener: OwnListener) -> Self {
        Resolver { registry: Arc::downgrade(registry), to_endpoints, own_listener: Some(own_listener) }
    }

    /// The `host:port` to connect to.
    pub(crate) async fn resolve(&self, address: &Address) -> Result<String, OutboundError> {
        match address {
            Address::Host { .. } => Ok(address.authority()),
            Address::Service { namespace, name, port } => {
                self.service(namespace, name, *port).await.map_err(|error| OutboundError::Resolve(error.message))
            }
        }
    }

    async fn service(&self, namespace: &str, name: &str, port: u16) -> Result<String, ApiError> {
        let missing = ApiError::bad_request;
        let registry = self.registry.upgrade().ok_or_else(|| missing("the server has stopped".to_owned()))?;
        let service = registry.endpoint("v1", "services")?.find(namespace, name).await?;
        let service = service.ok_or_else(|| missing(format!("service {name:?} not found")))?;
        let spec = &service["spec"];
        if spec["type"] == "ExternalName" {
            return Ok(joined(spec["externalName"].as_str().unwrap_or_default(), port));
        }
        let exposed = port_name(&service, port);
        let exposed = exposed.ok_or_else(|| missing(format!("no service port {port} found for service {name:?}")))?;
        if !self.to_endpoints {
            let address = spec["clusterIP"].as_str().filter(|address| *address != "None");
            return Ok(joined(
                address.ok_or_else(|| missing(r#"cannot route to service with ClusterIP "None""#.to_owned()))?,
                port,
            ));
        }

        let ready = ready_endpoints(&registry, namespace, name, exposed).await?.unwrap_or_default();
        let chosen = fastrand::choice(ready).map(|endpoint| joined(&endpoint.address, endpoint.port));
        chosen.ok_or_else(|| missing(format!("no endpoints available for service {name:?}")))
    }
}

/// The name, which may be empty, under which a Service has this port.
pub(crate) fn port_name(service: &Value, port: u16) -> Option<&str> {
    let exposed = items(&service["spec"]["ports"]).find(|exposed| exposed["port"] == i32::from(port))?;
    Some(exposed["name"].as_str().unwrap_or_default())
}

pub(crate) struct ReadyEndpoint {
    pub(crate) address: String,
    pub(crate) port: u16,
    /// The reference to its pod, if it has one.
    pub(crate) target: Value,
}

/// Each ready endpoint behind a Service's port, or `None` if the Service has no EndpointSlice.
pub(crate) async fn ready_endpoints(
    registry: &Arc<Registry>,
    namespace: &str,
    service: &str,
    port_name: &str,
) -> Result<Option<Vec<ReadyEndpoint>>, ApiError> {
    let labels: LabelSelector =
        format!("kubernetes.io/service-name={service}").parse().map_err(ApiError::bad_request)?;
    let slices = registry.endpoint("discovery.k8s.io/v1", "endpointslices")?;
    let found = slices.list(namespace, &Selectors { labels, ..Selectors::default() }, At::Present, None).await?.items;
    let mut ready = Vec::new();
    for slice in &found {
        let slice = slices.value(slice)?;
        let same_name = |other: &&Value| other["name"].as_str().unwrap_or_default() == port_name;
        let Some(port) = items(&slice["ports"]).find(same_name).and_then(|port| port["port"].as_u64()?.try_into().ok())
        else {
            continue;
        };
        let endpoints = items(&slice["endpoints"]).filter(|endpoint| endpoint["conditions"]["ready"] != false);
        ready.extend(endpoints.filter_map(|endpoint| {
            let address = endpoint["addresses"][0].as_str()?.to_owned();
            Some(ReadyEndpoint { address, port, target: endpoint["targetRef"].clone() })
        }));
    }
    Ok((!found.is_empty()).then_some(ready))
}
