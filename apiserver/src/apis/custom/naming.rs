//! Gives each definition of a group the names that it asks for, unless another has them, and then establishes it.

use std::sync::Arc;

use coracle_kinds::custom::is_protected_group;
use coracle_registry::{ApiError, Call, Endpoint, unless_gone};
use coracle_runtime::conditions;
use coracle_runtime::informer::Informer;
use coracle_schema::{Value, json};

use super::Definition;

const RESOURCE_NAMES: &[&str] = &["plural", "singular", "shortNames"];
const KIND_NAMES: &[&str] = &["kind", "listKind"];
/// Each name, the names that it must differ from, and the reason if it does not.
const NAMES: [(&str, &[&str], &str); 6] = [
    ("plural", RESOURCE_NAMES, "PluralConflict"),
    ("singular", RESOURCE_NAMES, "SingularConflict"),
    ("shortNames", RESOURCE_NAMES, "ShortNamesConflict"),
    ("kind", KIND_NAMES, "KindConflict"),
    ("listKind", KIND_NAMES, "ListKindConflict"),
    ("categories", &[], ""),
];

fn words(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

pub(super) async fn settle(
    definitions: &Endpoint,
    informer: &Informer<Definition>,
    group: &str,
) -> Result<(), ApiError> {
    let members = || -> Vec<Arc<Definition>> {
        informer.items().values().filter(|other| other.group == group).cloned().collect()
    };
    for name in members().iter().map(|definition| definition.name.clone()).collect::<Vec<_>>() {
        // Names that the last turn gave away must be seen in this one.
        informer.synced().await?;
        let (members, Some(definition)) = (members(), informer.get(&name)) else { continue };
        let mut preview = json!({"spec": {"names": definition.requested_names}, "status": definition.status});
        write_status(&definition, &members, &mut preview);
        if preview["status"] != definition.status {
            let call = Call { subresource: "status".to_owned(), ..Call::system("", &name) };
            let edit = |object: &mut Value| {
                write_status(&definition, &members, object);
                Ok(())
            };
            unless_gone(definitions.edit(&call, edit).await)?;
        }
    }
    Ok(())
}

fn write_status(definition: &Definition, group: &[Arc<Definition>], object: &mut Value) {
    let mut conflict = None;
    for (field, rivals, reason) in NAMES {
        let requested = object["spec"]["names"][field].clone();
        let others = group.iter().filter(|other| other.name != definition.name);
        let used: Vec<&str> = others
            .flat_map(|other| rivals.iter().flat_map(|rival| words(&other.status["acceptedNames"][rival])))
            .collect();
        let taken: Vec<String> = words(&requested)
            .filter(|word| used.contains(word))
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
