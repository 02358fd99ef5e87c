//! The rules that tie `clusterIP`, `clusterIPs`, `ipFamilies` and `ipFamilyPolicy` together.

use std::collections::HashSet;

use coracle_schema::Cursor;

use super::shape::HEADLESS;
use super::{IpFamily, ServiceShape};
use crate::FieldErrors;
use crate::rules::network;

/// An item of `clusterIPs` that `old` has too is not asked to be an address.
pub(super) fn validate(spec: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let (primary, addresses, families) = (spec.get("clusterIP"), spec.get("clusterIPs"), spec.get("ipFamilies"));
    match (primary.str(), addresses.strings().next()) {
        ("", None) => {}
        ("", Some(_)) => errors.invalid(&addresses, "must be empty when `clusterIP` is not specified"),
        (_, None) => errors.required(&addresses, ""),
        (primary, Some(first)) if primary != first => errors.invalid(&addresses, "first value must match `clusterIP`"),
        _ => {}
    }
    let mut seen = HashSet::new();
    for family in families.items() {
        errors.one_of(&family, &["IPv4", "IPv6"]);
        if !seen.insert(family.str()) {
            errors.duplicate(&family);
        }
    }
    if let Some(policy) = spec.get("ipFamilyPolicy").present() {
        errors.one_of(&policy, &["PreferDualStack", "RequireDualStack", "SingleStack"]);
    }

    let before = errors.len();
    for (index, address) in addresses.items().enumerate() {
        if index == 0 && address.str() == HEADLESS {
            if addresses.len() > 1 {
                errors.invalid(&addresses, "'None' must be the first and only value");
            }
        } else if !old.is_some_and(|old| old.get("clusterIPs").strings().any(|known| known == address.str())) {
            network::validate_legacy_ip(&address, errors);
        }
    }
    let well_formed = errors.len() == before;
    if addresses.len() > 2 {
        errors.invalid(&addresses, "may only hold up to 2 values");
    }
    if well_formed {
        validate_families_of(&addresses, &families, errors);
    }
}

fn validate_families_of(addresses: &Cursor<'_>, families: &Cursor<'_>, errors: &mut FieldErrors) {
    let found: Vec<IpFamily> = addresses.strings().filter_map(IpFamily::of_text).collect();
    if found.len() > 1 && found.windows(2).all(|pair| pair[0] == pair[1]) {
        errors.invalid(addresses, "may specify no more than one IP for each IP family");
    }
    for (index, (found, declared)) in found.into_iter().zip(families.strings()).enumerate() {
        if declared == found.other().name() {
            let rule = format!("expected an {declared} value as indicated by `ipFamilies[{index}]`");
            errors.invalid(&addresses.index(index), rule);
        }
    }
}

/// A second address or family may come and go. Those that stay may not change.
pub(super) fn validate_change(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let (was, is) = (ServiceShape::of(old), ServiceShape::of(spec));
    if !was.cluster_ips || !is.cluster_ips {
        return;
    }
    // Without an address, nothing depends on the families.
    let fields: &[&str] = if was.headless || is.headless { &["clusterIPs"] } else { &["clusterIPs", "ipFamilies"] };
    for &field in fields {
        let list = spec.get(field);
        for (index, (new, old)) in list.strings().zip(old.get(field).strings()).enumerate() {
            if new != old {
                let position = if field == "clusterIPs" { index } else { 0 };
                errors.invalid(&spec.get("clusterIPs").at(list.index(position)), "may not change once set");
            }
        }
    }
}
