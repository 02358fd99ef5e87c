//! Giving a Service its node ports and its health check port.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use coracle_kinds::ServiceShape;
use coracle_registry::ApiError;
use coracle_schema::{Cursor, Value};

use super::claim::Claim;
use super::pending_claims::PendingClaims;
use super::{Refusal, pool};

const HEALTH_CHECK: &str = "healthCheckNodePort";
/// A dry run shows ports above this, which is just past the default range.
const DRY_RUN_FLOOR: i64 = 32768;

pub(super) async fn fill(
    pending_claims: &mut PendingClaims,
    spec: &mut Value,
    old: Option<&Value>,
    range: &RangeInclusive<u16>,
) -> Result<(), Refusal> {
    let shape = ServiceShape::of(&Cursor::untyped(spec));
    let was = old.map(|old| ServiceShape::of(&Cursor::untyped(old))).unwrap_or_default();
    let mut picker = Picker { pending_claims, range, highest: DRY_RUN_FLOOR };
    if let Some(ports) = spec.get_mut("ports").and_then(Value::as_array_mut).filter(|_| shape.node_ports) {
        match old {
            None => picker.for_new(ports, shape.automatic_node_ports).await?,
            Some(old) => {
                let before = old["ports"].as_array().into_iter().flatten().filter(|_| was.node_ports);
                picker.for_changed(ports, shape.automatic_node_ports, before.filter_map(node_port).collect()).await?;
            }
        }
    }
    if shape.health_check && !was.health_check {
        spec[HEALTH_CHECK] = picker.port(spec[HEALTH_CHECK].as_i64(), "spec.healthCheckNodePort").await?.into();
    }
    Ok(())
}

fn node_port(port: &Value) -> Option<i64> {
    port["nodePort"].as_i64()
}

fn path(index: usize) -> String {
    format!("spec.ports[{index}].nodePort")
}

struct Picker<'a> {
    pending_claims: &'a mut PendingClaims,
    range: &'a RangeInclusive<u16>,
    highest: i64,
}

impl Picker<'_> {
    /// Ports of one number, such as DNS over TCP and UDP, share a node port unless they ask for different ones.
    async fn for_new(&mut self, ports: &mut [Value], automatic: bool) -> Result<(), Refusal> {
        let number = |port: &Value| port["port"].as_i64();
        let first_asked: HashMap<_, _> = ports.iter().rev().filter_map(|p| Some((number(p), node_port(p)?))).collect();
        let mut shared = HashMap::new();
        for (index, port) in ports.iter_mut().enumerate() {
            let given = match (node_port(port), shared.get(&number(port)).copied()) {
                (None, _) if !automatic => continue,
                (_, None) => self.port(first_asked.get(&number(port)).copied(), &path(index)).await?,
                (Some(asked), Some(other)) if asked != other => self.port(Some(asked), &path(index)).await?,
                (_, Some(other)) => other,
            };
            shared.entry(number(port)).or_insert(given);
            port["nodePort"] = given.into();
        }
        Ok(())
    }

    /// Any port may use a node port that the Service has. Validation refuses two of one protocol.
    async fn for_changed(
        &mut self,
        ports: &mut [Value],
        automatic: bool,
        mut own: HashSet<i64>,
    ) -> Result<(), Refusal> {
        for (index, port) in ports.iter_mut().enumerate() {
            let asked = node_port(port);
            if asked.map_or(automatic, |asked| own.insert(asked)) {
                port["nodePort"] = self.port(asked, &path(index)).await?.into();
            }
        }
        Ok(())
    }

    /// Picks the port that was asked for, or else any. A dry run does not check the range.
    async fn port(&mut self, asked: Option<i64>, path: &str) -> Result<i64, Refusal> {
        let (first, last) = (*self.range.start(), *self.range.end());
        if asked.is_none() && self.pending_claims.is_dry_run() {
            self.highest += 1;
            return Ok(self.highest);
        }
        let Some(asked) = asked else {
            let (first, end) = (u128::from(first), u128::from(last) + 1);
            let offers = pool::offers(first..end, end - first, 32, 128).map(|port| Claim::Port(port as i64));
            return match self.pending_claims.pick_any(offers).await? {
                Some(Claim::Port(port)) => Ok(port),
                _ => Err(ApiError::internal("failed to allocate a nodePort: range is full").into()),
            };
        };
        if !self.pending_claims.is_dry_run() && !(first.into()..=last.into()).contains(&asked) {
            let why = format!("provided port is not in the valid range. The range of valid ports is {first}-{last}");
            return Err(Refusal::invalid(path, asked, why));
        }
        if !self.pending_claims.pick(Claim::Port(asked)).await? {
            return Err(Refusal::invalid(path, asked, "provided port is already allocated"));
        }
        self.highest = self.highest.max(asked);
        Ok(asked)
    }
}
