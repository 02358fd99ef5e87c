//! ServiceCIDR: a range, or one per IP family, from which Services get their cluster IPs.

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{metadata, network};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const COLUMNS: &[Column] = &[columns::NAME, Column::string("CIDRs", "The ranges of addresses."), columns::AGE];

pub(super) fn resource(release: Release) -> Resource {
    let strategy = ServiceCidr { guards_status: release.has(Feature::ServiceCIDRStatusFieldWiping) };
    Resource {
        names_on_update: false,
        ..Resource::cluster(super::V1, "ServiceCIDR", "servicecidrs", strategy).status(Status)
    }
}

struct ServiceCidr {
    /// If not, the main endpoint takes a status too, unchecked.
    guards_status: bool,
}

impl Strategy for ServiceCidr {
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        self.reset_fields().iter().for_each(|field| drop(object.remove(field)));
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        self.reset_fields().iter().for_each(|field| object.copy(field, old));
    }

    fn reset_fields(&self) -> &[&str] {
        if self.guards_status { &["status"] } else { &[] }
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let cidrs = object.get("spec.cidrs");
        match cidrs.len() {
            0 => return errors.required(&cidrs, "at least one CIDR required"),
            3.. => {
                return errors.invalid_value(&cidrs, json!({"CIDRs": cidrs.value()}), "may only hold up to 2 values");
            }
            _ => cidrs.items().for_each(|cidr| errors.check(&cidr, network::strict_cidr)),
        }
        let is_v4: Vec<bool> = cidrs.strings().filter_map(network::parse_cidr).map(|r| r.addr().is_ipv4()).collect();
        if matches!(is_v4[..], [first, second] if first == second) {
            let example = "i.e 192.168.0.0/24 and 2001:db8::/64";
            errors.invalid(&cidrs, format_args!("may specify no more than one IP for each IP family, {example}"));
        }
    }

    /// The one change allowed is to add a range of the other family.
    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let (cidrs, before) = (object.get("spec.cidrs"), old.get("spec.cidrs"));
        let extended = (before.len(), cidrs.len()) == (1, 2);
        if cidrs.len() != before.len() && !extended {
            return errors.immutable(&cidrs, &before);
        }
        cidrs.items().zip(before.items()).for_each(|(new, old)| errors.immutable(&new, &old));
        if extended {
            self.validate(object, errors);
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let cidrs: Vec<&str> = object.get("spec.cidrs").strings().collect();
        vec![columns::name(object), cidrs.join(",").into(), columns::age(object, now)]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }
}
