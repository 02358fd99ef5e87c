//! The admission plugins that exist, in the reference's order.

use std::sync::Arc;

use super::{Chain, Plugin};
use crate::host::Host;

type Start = fn(&Host) -> Arc<dyn Plugin>;

const PLUGINS: &[(&str, Start)] = &[];

impl Chain {
    pub(crate) fn start(host: &Host) -> Self {
        Chain(PLUGINS.iter().map(|(name, start)| (*name, start(host))).collect())
    }
}
