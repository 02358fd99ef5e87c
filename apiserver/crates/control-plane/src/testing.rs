//! Objects and times for the tests of the reconcilers.

use std::sync::Arc;
use std::time::Instant;

use coracle_cluster::{Action, Digest, Document, Interner, Kind, Node, Plan, kinds};
use coracle_runtime::clock::Now;
use coracle_schema::{Value, json, normalize};

pub(crate) fn now() -> Now {
    Now { wall: "2030-01-01T00:00:00Z".parse().unwrap(), steady: Instant::now() }
}

/// Its uid is its name.
pub(crate) fn document(kind: &'static Kind, name: &str, mut object: Value) -> Document {
    (object["metadata"]["name"], object["metadata"]["uid"]) = (name.into(), name.into());
    normalize(&mut object, kind.ty()).unwrap();
    Document::new(kind, object)
}

pub(crate) fn digest<T: Digest>(object: &Document) -> Arc<T> {
    Arc::new(T::read(object, &mut Interner::default()))
}

/// `ready` is the status of that condition.
pub(crate) fn node(name: &str, ready: &str, mut object: Value) -> Arc<Node> {
    object["status"]["conditions"] = json!([{"type": "Ready", "status": ready}]);
    digest(&document(&kinds::NODES, name, object))
}

/// The name of each object that a plan edits, with what the edit makes of an empty one.
pub(crate) fn edits(plan: &Plan) -> Vec<(String, Value)> {
    let edit = |action: &Action| {
        let Action::Edit(target, change) = action else { return None };
        let mut object = Value::Null;
        change(&mut object);
        Some((target.name().to_owned(), object))
    };
    plan.writes().filter_map(|write| edit(&write.action)).collect()
}
