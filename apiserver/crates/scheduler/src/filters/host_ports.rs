//! A port of a node serves one pod.

use super::{Filter, require_room};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let wanted = &attempt.pod.needs.ports;
    if wanted.is_empty() {
        return None;
    }
    Some(Box::new(move |site| {
        let mut taken = site.pods().flat_map(|pod| &pod.needs.ports);
        let clashes = taken.any(|taken| wanted.iter().any(|port| port.clashes_with(taken)));
        require_room(!clashes, "node(s) didn't have free ports for the requested pod ports")
    }))
}
