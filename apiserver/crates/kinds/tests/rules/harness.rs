//! Runs objects through the same steps as the server. Each case is a JSON merge patch on a valid object.

use coracle_kinds::{Context, Rejection, Release, Resource, Strategy, SubresourceHandler, User};
use coracle_schema::{Cursor, Value, json};

const NOW: &str = "2025-01-01T00:00:00Z";

pub struct Kind {
    pub resource: Resource,
    base: Value,
}

fn patched(mut object: Value, patch: &Value) -> Value {
    coracle_schema::patch::merge(&mut object, patch).unwrap();
    object
}

/// Compares causes, written as `Invalid spec.field`, in any order and without repeats.
#[track_caller]
fn assert_causes(outcome: Result<(Value, Vec<String>), Rejection>, expected: &[&str]) {
    let errors = match outcome {
        Ok(_) => Default::default(),
        Err(Rejection::Invalid(errors)) => errors,
        Err(other) => panic!("{other}"),
    };
    let found: std::collections::BTreeSet<_> = errors.iter().map(|e| format!("{:?} {}", e.cause, e.field)).collect();
    assert_eq!(found, expected.iter().map(|cause| cause.to_string()).collect(), "{errors}");
}

fn resource(api_version: &str, kind: &str, release: Release) -> Resource {
    coracle_kinds::built_in(release).into_iter().find(|r| r.api_version == api_version && r.kind == kind).unwrap()
}

impl Kind {
    /// In place of the newest release.
    pub fn at(self, minor: &str) -> Kind {
        self.with_gates(minor, &[])
    }

    pub fn with_gates(self, minor: &str, gates: &[(&str, bool)]) -> Kind {
        let gates = gates.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        let release = Release::with_gates(minor.parse().unwrap(), &gates).unwrap();
        Kind { resource: resource(&self.resource.api_version, &self.resource.kind, release), ..self }
    }

    pub fn new(api_version: &str, kind: &str, valid: Value) -> Kind {
        let resource = resource(api_version, kind, Release::default());
        let metadata = json!({"metadata": {"name": "a", "namespace": resource.namespaced.then_some("default")}});
        Kind { base: patched(metadata, &valid), resource }
    }

    fn decode(&self, object: &Value) -> Result<Value, Rejection> {
        let decoded = json::decode(object.to_string().as_bytes(), &self.resource.ty)?;
        assert_eq!(decoded.strict_errors, Vec::<String>::new());
        let mut object = decoded.value;
        self.resource.set_defaults(&mut object)?;
        self.resource.to_stored(object)
    }

    fn write(&self, via: &str, old: Option<&Value>, object: &Value) -> Result<(Value, Vec<String>), Rejection> {
        let user = User::new("tester", ["system:authenticated"]);
        let context = Context::new(NOW.parse().unwrap(), &user, self.resource.release);
        let strategy: &dyn Strategy = match self.resource.subresource(via).map(|subresource| &subresource.handler) {
            Some(SubresourceHandler::Part(strategy)) => strategy.as_ref(),
            None if via.is_empty() => self.resource.strategy.as_ref(),
            _ => panic!("no part named {via}"),
        };
        let mut object = self.decode(object)?;
        let old = old.map(|old| self.decode(old).unwrap());
        match &old {
            None => self.resource.prepare_create(&mut object, "uid", &context)?,
            Some(old) => self.resource.prepare_update(strategy, &mut object, old, &context)?,
        }
        let warnings = self.resource.check(strategy, &mut object, old.as_ref())?;
        Ok((self.resource.to_served(object)?, warnings))
    }

    /// The valid object as created, with `patch` then forced on it.
    fn stored(&self, patch: &Value) -> Value {
        patched(self.created(json!({})), patch)
    }

    #[track_caller]
    pub fn created(&self, patch: Value) -> Value {
        self.write("", None, &patched(self.base.clone(), &patch)).unwrap().0
    }

    #[track_caller]
    pub fn check_create(&self, patch: Value, causes: &[&str]) {
        assert_causes(self.write("", None, &patched(self.base.clone(), &patch)), causes);
    }

    #[track_caller]
    pub fn warnings(&self, patch: Value) -> Vec<String> {
        self.write("", None, &patched(self.base.clone(), &patch)).unwrap().1
    }

    /// Applies `change` to the stored object with `old` forced on it. `via` names a subresource, or is empty.
    #[track_caller]
    pub fn updated(&self, via: &str, old: Value, change: Value) -> Value {
        let old = self.stored(&old);
        self.write(via, Some(&old), &patched(old.clone(), &change)).unwrap().0
    }

    #[track_caller]
    pub fn check_update(&self, via: &str, old: Value, change: Value, causes: &[&str]) {
        let old = self.stored(&old);
        assert_causes(self.write(via, Some(&old), &patched(old.clone(), &change)), causes);
    }

    /// The Table cells, 90 seconds after creation, of the stored object with `patch` forced on it.
    #[track_caller]
    pub fn cells(&self, patch: Value) -> Value {
        let object = self.decode(&self.stored(&patch)).unwrap();
        let now = NOW.parse::<jiff::Timestamp>().unwrap() + jiff::SignedDuration::from_secs(90);
        let cells = self.resource.strategy.cells(&Cursor::new(&object, &self.resource.stored_ty), now);
        assert_eq!(cells.len(), self.resource.strategy.columns().len());
        cells.into()
    }
}
