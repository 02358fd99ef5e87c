//! The schemas and levels that are in force.

use std::sync::Arc;

use actix_web::http::header::HeaderValue;
use coracle_kinds::flow_defaults::{self, MANDATORY};
use coracle_registry::AccessRequest;
use coracle_runtime::informer::Items;
use coracle_schema::Value;
use foldhash::HashMap;
use serde::de::DeserializeOwned;

use super::level::Level;
use super::schema::Schema;
use super::shares::{self, Configuration};
use super::tally::Tally;

#[derive(Default)]
pub(super) struct Plan {
    /// In the order in which they are tried.
    pub(super) classes: Vec<Arc<Class>>,
    pub(super) levels: Vec<(String, Arc<Level>)>,
}

/// A schema, with the level that it names.
pub(in crate::http) struct Class {
    pub(super) schema: Arc<Schema>,
    pub(super) level: Arc<Level>,
    /// Those of the schema and of the level.
    pub(super) uids: [HeaderValue; 2],
    pub(super) tally: Arc<Tally>,
    pub(super) is_exempt: bool,
    pub(super) has_default_level: bool,
}

/// The mandatory objects hold even while they are not stored.
fn with_mandatory<T: DeserializeOwned>(mut stored: Items<T>, defaults: fn() -> Vec<(&'static str, Value)>) -> Items<T> {
    for name in MANDATORY {
        if !stored.contains_key(name) {
            let spec = defaults().into_iter().find(|(default, _)| *default == name).map(|(_, spec)| spec);
            let object = serde_json::from_value(serde_json::json!({"metadata": {"name": name}, "spec": spec}));
            stored.extend(object.ok().map(|object| (name.to_owned(), Arc::new(object))));
        }
    }
    stored
}

impl Plan {
    /// A level that stays keeps its requests, and a class its counts. One that goes serves those that it has.
    pub(super) fn revised(&self, seats: usize, schemas: Items<Schema>, levels: Items<Configuration>) -> Plan {
        let (schemas, configurations) =
            (with_mandatory(schemas, flow_defaults::schemas), with_mandatory(levels, flow_defaults::levels));
        let all_weights = configurations.values().map(|configuration| configuration.weight()).sum();
        let (mut plan, defaults) = (Plan::default(), flow_defaults::levels());
        for (name, configuration) in &configurations {
            let level = self.level(name).cloned().unwrap_or_default();
            level.configure(configuration.bounds(seats, all_weights), configuration.queuing());
            plan.levels.push((name.clone(), level));
        }
        let tallies: HashMap<_, _> = self.classes.iter().map(|class| (class.names(), class.tally.clone())).collect();
        let classes = schemas.into_values().filter_map(|schema| {
            let (level, configuration) = (plan.level(schema.level())?.clone(), configurations.get(schema.level())?);
            let header = |uid: &str| HeaderValue::from_str(uid).unwrap_or(HeaderValue::from_static(""));
            Some(Arc::new(Class {
                uids: [header(&schema.metadata.uid), header(&configuration.metadata.uid)],
                tally: tallies.get(&[schema.metadata.name.as_str(), schema.level()]).cloned().unwrap_or_default(),
                is_exempt: level.snapshot().bounds.is_exempt,
                has_default_level: defaults.iter().any(|(name, _)| *name == schema.level()),
                level,
                schema,
            }))
        });
        let mut classes: Vec<_> = classes.collect();
        // They come in the order of their names, which decides between equals.
        classes.sort_by_key(|class| class.schema.spec.matching_precedence);
        plan.classes = classes;
        plan.divide(seats, 0);
        plan
    }

    fn level(&self, name: &str) -> Option<&Arc<Level>> {
        self.levels.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok().map(|at| &self.levels[at].1)
    }

    /// Sets the limits anew, after so many periods have ended.
    pub(super) fn divide(&self, seats: usize, periods: u32) {
        let demands: Vec<_> = self.levels.iter().map(|(_, level)| level.demand(periods)).collect();
        for ((_, level), limit) in self.levels.iter().zip(shares::divide(seats, &demands)) {
            level.set_limit(limit);
        }
    }

    /// A user who is in none of the usual groups matches nothing, and is caught all the same.
    pub(super) fn classify(&self, request: &AccessRequest<'_>) -> Option<&Arc<Class>> {
        let matched = self.classes.iter().find(|class| class.schema.matches(request));
        matched.or_else(|| self.classes.iter().find(|class| class.schema.metadata.name == "catch-all"))
    }
}

impl Class {
    /// Those of the schema and of the level.
    pub(super) fn names(&self) -> [&str; 2] {
        [&self.schema.metadata.name, self.schema.level()]
    }
}
