//! One request of a claim, and which devices it selects.

use std::cell::RefCell;
use std::sync::Arc;

use coracle_cluster::taints::Toleration;
use coracle_kinds::rules::cel::{Budget, Error, Inputs, Program};
use coracle_schema::{Text, Value};
use foldhash::HashMap;

use super::inventory::Device;
use crate::cache::Catalog;
use crate::digest::{Excerpt, string, strings, text};

/// When there are more, all are dropped, and compiled again as they are needed.
const MAX_PROGRAMS: usize = 64;

/// Compiled selectors, by their text.
#[derive(Default)]
pub struct Programs(RefCell<HashMap<Text, Arc<Result<Program, Error>>>>);

pub struct Request<'a> {
    /// The position of its claim among those being allocated.
    pub claim: usize,
    pub name: Text,
    /// The extended resource that it stands for.
    pub resource: Option<Text>,
    /// In the order of preference.
    pub alternatives: Vec<Alternative<'a>>,
    /// All those of its claim.
    pub constraints: Value,
}

pub struct Alternative<'a> {
    /// `request`, or `request/subrequest`.
    pub name: Text,
    pub rank: usize,
    pub spec: Value,
    pub class: &'a Excerpt,
    pub tolerations: Box<[Toleration]>,
    /// Each with the name that an error gives it.
    selectors: Vec<(String, Arc<Result<Program, Error>>)>,
    /// By the device's number.
    verdicts: RefCell<HashMap<usize, bool>>,
}

impl Programs {
    fn get(&self, expression: Text) -> Arc<Result<Program, Error>> {
        let mut known = self.0.borrow_mut();
        if known.len() >= MAX_PROGRAMS && !known.contains_key(&expression) {
            known.clear();
        }
        known.entry(expression).or_insert_with_key(|expression| Arc::new(Program::compile(expression))).clone()
    }
}

impl<'a> Request<'a> {
    pub fn read(
        catalog: &'a Catalog,
        claim: usize,
        claim_key: &str,
        request: &Value,
        constraints: &Value,
    ) -> Result<Self, String> {
        let name = text(&request["name"]);
        let exact = Some(&request["exactly"]).filter(|it| !it.is_null()).map(|spec| (name.clone(), spec));
        let others = request["firstAvailable"].items().iter();
        let named =
            exact.into_iter().chain(others.map(|spec| (format!("{name}/{}", string(&spec["name"])).into(), spec)));
        let mut alternatives = Vec::new();
        for (rank, (name, spec)) in named.enumerate() {
            let class_name = string(&spec["deviceClassName"]);
            let class = catalog.device_classes.get(class_name);
            let class = class.ok_or_else(|| format!("request {name}: device class {class_name} does not exist"))?;
            let mut selectors = Vec::new();
            for (kind, owner, list) in [("class", class_name, &class.value["spec"]), ("claim", claim_key, spec)] {
                selectors.extend(list["selectors"].items().iter().enumerate().map(|(index, selector)| {
                    let program = catalog.programs.get(text(&selector["cel"]["expression"]));
                    (format!("{kind} {owner}: selector #{index}"), program)
                }));
            }
            let (tolerations, verdicts) = (Toleration::all(&spec["tolerations"]), RefCell::default());
            alternatives.push(Alternative { name, rank, spec: spec.clone(), class, tolerations, selectors, verdicts });
        }
        Ok(Request { claim, name, resource: None, alternatives, constraints: constraints.clone() })
    }

    /// Whether a constraint or a configuration with this list of requests is about an alternative of this one.
    pub fn is_among(&self, alternative: &Alternative<'_>, names: &Value) -> bool {
        names.items().is_empty() || strings(names).any(|name| self.name == name || alternative.name == name)
    }
}

impl Alternative<'_> {
    /// Such access neither needs a free device nor takes one.
    pub fn is_for_admin(&self) -> bool {
        self.spec["adminAccess"] == true
    }

    pub fn selects(&self, device: &Device<'_>, budget: &mut Budget) -> Result<bool, String> {
        if let Some(verdict) = self.verdicts.borrow().get(&device.number) {
            return Ok(*verdict);
        }
        let (inputs, mut verdict) = (Inputs::default().with_device(device.driver, device.value), true);
        for (name, program) in &self.selectors {
            let outcome = Result::as_ref(program).map_err(Error::clone).and_then(|it| it.evaluate(&inputs, budget));
            verdict = outcome.and_then(|value| value.as_bool().ok_or(Error::NoOverload)).map_err(|error| {
                let Device { driver, pool, name: device, .. } = device;
                format!("{name} on device {driver}/{pool}/{device}: CEL runtime error: {error}")
            })?;
            if !verdict {
                break;
            }
        }
        self.verdicts.borrow_mut().insert(device.number, verdict);
        Ok(verdict)
    }
}
