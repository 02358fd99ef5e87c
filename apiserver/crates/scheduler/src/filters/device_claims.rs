//! The node must reach the devices that the pod's claims have, and offer those that they still need.

use super::{Filter, Refusal};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    if attempt.devices.is_empty() {
        return None;
    }
    Some(Box::new(|site| attempt.devices.choose(site.host).map(drop).map_err(Refusal::lasting)))
}
