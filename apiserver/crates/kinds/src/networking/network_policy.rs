//! NetworkPolicy: the traffic that some pods may send and receive.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{generation, labels, network};
use crate::selector::LabelSelector;
use crate::{Context, FieldErrors, Release, Resource, Strategy};

/// Each list of rules, and what its rules call their peers.
const DIRECTIONS: [(&str, &str); 2] = [("spec.ingress", "from"), ("spec.egress", "to")];

const COLUMNS: &[Column] =
    &[columns::NAME, Column::string("Pod-Selector", "The pods that the policy applies to."), columns::AGE];

pub(super) fn resource() -> Resource {
    Resource::namespaced(super::V1, "NetworkPolicy", "networkpolicies", NetworkPolicy).short_names(&["netpol"])
}

struct NetworkPolicy;

impl Strategy for NetworkPolicy {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        let types = if object.get("spec.egress").is_empty() { vec!["Ingress"] } else { vec!["Ingress", "Egress"] };
        object.default("spec.policyTypes", types);
        for (rules, _) in DIRECTIONS {
            object.each(rules, |rule| rule.each("ports", |port| port.default("protocol", "TCP")));
        }
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        generation::raise_unless_identical(object, old, "spec");
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        labels::validate_selector(&object.get("spec.podSelector"), errors);
        for (rules, peers) in DIRECTIONS {
            for rule in object.get(rules).items() {
                rule.get("ports").items().for_each(|port| validate_port(&port, errors));
                rule.get(peers).items().for_each(|peer| validate_peer(&peer, errors));
            }
        }
        let types = object.get("spec.policyTypes");
        if types.len() > 2 {
            errors.invalid(&types, "may not specify more than two policyTypes");
        } else {
            types.items().for_each(|direction| errors.one_of(&direction, &["Ingress", "Egress"]));
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let peers = |(rules, peers)| object.get(rules).items().flat_map(move |rule| rule.get(peers).items());
        let ranges = |peer: Cursor<'_>| -> Vec<String> {
            let ranges = [peer.get("ipBlock.cidr")].into_iter().chain(peer.get("ipBlock.except").items());
            ranges.flat_map(|range| network::cidr_warnings(&range)).collect()
        };
        DIRECTIONS.into_iter().flat_map(peers).flat_map(ranges).collect()
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let selector = LabelSelector::from_object(&object.get("spec.podSelector"));
        let selector =
            selector.map_or_else(|_| "<error>".to_owned(), |selector| columns::or_none(selector.to_string()));
        vec![columns::name(object), selector.into(), columns::age(object, now)]
    }
}

fn validate_port(range: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.one_of(&range.get("protocol"), &["TCP", "UDP", "SCTP"]);
    let (start, end) = (range.get("port"), range.get("endPort"));
    if end.exists() && start.opt_str().is_some() {
        errors.invalid(&end, "may not be specified when `port` is non-numeric");
    }
    if start.exists() {
        network::validate_port_or_name(&start, errors);
    }
    match start.opt_int() {
        _ if !end.exists() || start.opt_str().is_some() => {}
        None => errors.invalid(&end, "may not be specified when `port` is not specified"),
        Some(first) => {
            if end.int() < first {
                errors.invalid(&end, "must be greater than or equal to `port`");
            }
            network::validate_port(&end, errors);
        }
    }
}

fn validate_peer(peer: &Cursor<'_>, errors: &mut FieldErrors) {
    let selectors = [peer.get("podSelector"), peer.get("namespaceSelector")];
    selectors.iter().for_each(|selector| labels::validate_selector(selector, errors));
    let selects = selectors.iter().any(Cursor::exists);
    match peer.get("ipBlock").present() {
        Some(block) => {
            validate_block(&block, errors);
            if selects {
                errors.forbidden(peer, "may not specify both ipBlock and another peer");
            }
        }
        None if selects => {}
        None => errors.required(peer, "must specify a peer"),
    }
}

fn validate_block(block: &Cursor<'_>, errors: &mut FieldErrors) {
    let cidr = block.get("cidr");
    if errors.require(&cidr) {
        network::validate_legacy_cidr(&cidr, cidr.str(), errors);
    }
    let Some(whole) = network::parse_cidr(cidr.str()) else { return };
    // Lengths are compared as they are written, even where one range is IPv4 mapped into IPv6.
    let length = |range: &Cursor<'_>| range.str().rsplit('/').next().and_then(|digits| digits.parse::<u8>().ok());
    for exception in block.get("except").items() {
        network::validate_legacy_cidr(&exception, exception.str(), errors);
        let inside = |part: ipnet::IpNet| whole.contains(&part.network()) && length(&exception) > length(&cidr);
        if network::parse_cidr(exception.str()).is_some_and(|part| !inside(part)) {
            errors.invalid(&exception, "must be a strict subset of `cidr`");
        }
    }
}
