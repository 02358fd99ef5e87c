//! How many pods of a selection are on each node. A selection is counted once, and then kept up as pods come and go, so
//! that the next sibling need not look at any pod.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Cache, Catalog, HostId, Located, count, within};
use crate::digest::{Pod, PodSelector};

/// Each is looked at whenever a pod comes or goes. The one that was asked for longest ago makes way.
const MAX_TALLIES: usize = 256;

pub type PerHost = HashMap<HostId, i64>;

#[derive(Clone, PartialEq)]
pub struct Query {
    /// A pod counts if all of these select it.
    pub selectors: Vec<PodSelector>,
    pub counts_deleted: bool,
}

#[derive(Default)]
pub(super) struct Tallies(VecDeque<(Query, Arc<PerHost>)>);

impl Query {
    pub fn counts(&self, catalog: &Catalog, pod: &Pod) -> bool {
        (self.counts_deleted || !pod.is_deleted()) && self.selectors.iter().all(|it| catalog.selects(it, pod))
    }
}

impl Tallies {
    pub(super) fn account(&mut self, catalog: &Catalog, pod: &Pod, host: HostId, sign: i64) {
        for (_, hosts) in self.0.iter_mut().filter(|(query, _)| query.counts(catalog, pod)) {
            count(Arc::make_mut(hosts), &host, sign);
        }
    }
}

impl Cache {
    pub fn tally(&self, query: &Query) -> Arc<PerHost> {
        let Tallies(tallies) = &mut *self.tallies.borrow_mut();
        let known = tallies.iter().position(|(other, _)| other == query).and_then(|position| tallies.remove(position));
        let (query, hosts) = known.unwrap_or_else(|| (query.clone(), Arc::new(self.count_anew(query))));
        tallies.push_front((query, hosts.clone()));
        tallies.truncate(MAX_TALLIES);
        hosts
    }

    pub fn forget_tallies_by_namespace_labels(&mut self) {
        self.tallies.get_mut().0.retain(|(query, _)| query.selectors.iter().all(|it| it.namespace_labels.is_none()));
    }

    fn count_anew(&self, query: &Query) -> PerHost {
        let mut hosts = PerHost::default();
        let add = |(pod, node): &Located| {
            if query.counts(&self.catalog, pod) {
                self.ids.get(node).into_iter().for_each(|id| count(&mut hosts, id, 1));
            }
        };
        match query.selectors.iter().find(|it| it.namespaces.len() == 1 && it.namespace_labels.is_none()) {
            Some(local) => within(&self.placed, &local.namespaces[0]).for_each(add),
            None => self.placed.values().for_each(add),
        }
        hosts
    }
}
