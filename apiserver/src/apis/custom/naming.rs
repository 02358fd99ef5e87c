//! Gives each definition of a group the names that it asks for, unless another has them, and then establishes it.

use std::collections::{BTreeSet, HashMap};

use coracle_kinds::custom::is_protected_group;
use coracle_registry::{ApiError, Call, Endpoint, unless_gone};
use coracle_runtime::conditions;
use coracle_runtime::informer::Informer;
use coracle_schema::{Value, json};
use parking_lot::Mutex;

use super::Definition;

/// The names of one sort must differ throughout a group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Resource,
    Kind,
}

/// Each name, its sort, and the reason if it is taken.
const NAMES: [(&str, Option<Sort>, &str); 6] = [
    ("plural", Some(Sort::Resource), "PluralConflict"),
    ("singular", Some(Sort::Resource), "SingularConflict"),
    ("shortNames", Some(Sort::Resource), "ShortNamesConflict"),
    ("kind", Some(Sort::Kind), "KindConflict"),
    ("listKind", Some(Sort::Kind), "ListKindConflict"),
    ("categories", None, ""),
];

/// Who has which name, by group.
#[derive(Default)]
pub(super) struct Names(Mutex<HashMap<String, Group>>);

#[derive(Default)]
struct Group {
    /// Each accepted name, with the definition that has it.
    accepted: BTreeSet<(Sort, String, String)>,
    /// The definitions to look at.
    due: BTreeSet<String>,
    /// Those that wait for a name that another has.
    refused: BTreeSet<String>,
}

fn words(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

fn accepted_names(definition: Option<&Definition>) -> BTreeSet<(Sort, String, String)> {
    let Some(Definition { status, name, .. }) = definition else { return BTreeSet::new() };
    let sorted = NAMES.into_iter().filter_map(|(field, sort, _)| Some((sort?, &status["acceptedNames"][field])));
    sorted.flat_map(|(sort, value)| words(value).map(move |word| (sort, word.to_owned(), name.clone()))).collect()
}

impl Names {
    /// Takes in a change to a definition.
    pub(super) fn note(&self, old: Option<&Definition>, new: Option<&Definition>) {
        let Some(Definition { name, group: group_name, .. }) = new.or(old) else { return };
        let mut groups = self.0.lock();
        let group = groups.entry(group_name.clone()).or_default();
        let (before, after) = (accepted_names(old), accepted_names(new));
        group.refused.remove(name);
        group.due.remove(name);
        if !before.is_subset(&after) {
            group.due.extend(group.refused.iter().cloned());
        }
        before.iter().for_each(|held| _ = group.accepted.remove(held));
        group.accepted.extend(after);
        if let Some(new) = new {
            group.due.insert(name.clone());
            let is_content = conditions::is_true(&json!({"status": new.status}), "NamesAccepted");
            group.refused.extend((!is_content).then(|| name.clone()));
        }
        if group.accepted.is_empty() && group.due.is_empty() && group.refused.is_empty() {
            groups.remove(group_name);
        }
    }

    fn is_taken(&self, asker: &Definition, sort: Sort, word: &str) -> bool {
        self.0.lock().get(&asker.group).is_some_and(|group| {
            let from_there = group.accepted.range((sort, word.to_owned(), String::new())..);
            from_there.take_while(|held| held.0 == sort && held.1 == word).any(|held| held.2 != asker.name)
        })
    }

    /// Looks at the definitions of a group that are due, one at a time.
    pub(super) async fn settle(
        &self,
        definitions: &Endpoint,
        informer: &Informer<Definition>,
        group: &str,
    ) -> Result<(), ApiError> {
        let mut outcome = Ok(());
        let due = self.0.lock().get_mut(group).map(|group| std::mem::take(&mut group.due));
        for name in due.into_iter().flatten() {
            if let Err(error) = self.settle_one(definitions, informer, &name).await {
                self.0.lock().entry(group.to_owned()).or_default().due.insert(name);
                outcome = Err(error);
            }
        }
        outcome
    }

    async fn settle_one(
        &self,
        definitions: &Endpoint,
        informer: &Informer<Definition>,
        name: &str,
    ) -> Result<(), ApiError> {
        // Names that the last turn gave away must be seen in this one.
        informer.synced().await?;
        let Some(definition) = informer.get(name) else { return Ok(()) };
        let mut preview = json!({"spec": {"names": definition.requested_names}, "status": definition.status});
        write_status(&definition, self, &mut preview);
        if preview["status"] == definition.status {
            return Ok(());
        }
        let call = Call { subresource: "status".to_owned(), ..Call::system("", name) };
        let edit = |object: &mut Value| {
            write_status(&definition, self, object);
            Ok(())
        };
        unless_gone(definitions.edit(&call, edit).await)
    }
}

fn write_status(definition: &Definition, names: &Names, object: &mut Value) {
    let mut conflict = None;
    for (field, sort, reason) in NAMES {
        let requested = object["spec"]["names"][field].clone();
        let taken: Vec<String> = words(&requested)
            .filter(|word| sort.is_some_and(|sort| names.is_taken(definition, sort, word)))
            .map(|word| format!("{word:?} is already in use"))
            .collect();
        match taken.as_slice() {
            [] if requested == object["status"]["acceptedNames"][field] => {}
            [] => object["status"]["acceptedNames"][field] = requested,
            [only] => conflict = Some((reason, only.clone())),
            several => conflict = Some((reason, format!("[{}]", several.join(", ")))),
        }
    }

    if is_protected_group(&definition.group) {
        let approval = definition.approval.as_deref().unwrap_or_default();
        let (approved, reason, message) = match approval.starts_with("unapproved") {
            true => (false, "UnapprovedAnnotation", format!("not approved: {approval:?}")),
            false => (true, "ApprovedAnnotation", format!("approved in {approval}")),
        };
        conditions::set(object, "KubernetesAPIApprovalPolicyConformant", approved, reason, &message);
    }
    let (reason, message) =
        conflict.as_ref().map_or(("NoConflicts", "no conflicts found"), |(reason, message)| (reason, message));
    conditions::set(object, "NamesAccepted", conflict.is_none(), reason, message);
    // Once established, a definition stays so under the names that it has.
    match conflict {
        _ if conditions::is_true(object, "Established") => {}
        None => {
            conditions::set(object, "Established", true, "InitialNamesAccepted", "the initial names have been accepted")
        }
        Some(_) => conditions::set(object, "Established", false, "NotAccepted", "not all names are accepted"),
    }
}
