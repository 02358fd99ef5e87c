//! An account that holds its pods to the Secrets that it lists.

use std::collections::HashSet;

use coracle_schema::{Cursor, Value};

const ANNOTATION: &str = "kubernetes.io/enforce-mountable-secrets";

/// `only_ephemeral` is for a pod that is already running, and gains a container.
pub(super) fn check(pod: &Cursor<'_>, account: &Value, only_ephemeral: bool) -> Result<(), String> {
    if !matches!(
        account["metadata"]["annotations"][ANNOTATION].as_str(),
        Some("1" | "t" | "T" | "true" | "TRUE" | "True")
    ) {
        return Ok(());
    }
    let account = Cursor::untyped(account);
    let [secrets, pull_secrets] = ["secrets", "imagePullSecrets"]
        .map(|list| account.get(list).items().map(|it| it.get("name").str()).collect::<HashSet<_>>());
    let refusal = |what: String, kind: &str| {
        let name = account.get("metadata.name").str();
        Err(format!("{what} is not allowed because service account {name} does not reference that {kind}"))
    };
    let require = |reference: Cursor<'_>, field: &str, user: &dyn Fn() -> String| match reference.get(field).str() {
        name if !reference.exists() || secrets.contains(name) => Ok(()),
        name => refusal(format!("{} secret.secretName=\"{name}\"", user()), "secret"),
    };
    let require_for = |list: &str, role: &str| -> Result<(), String> {
        for container in pod.get(list).items() {
            let name = container.get("name").str();
            for variable in container.get("env").items() {
                let user = || format!("{role} {name} with envVar {} referencing", variable.get("name").str());
                require(variable.get("valueFrom.secretKeyRef"), "name", &user)?;
            }
            for source in container.get("envFrom").items() {
                require(source.get("secretRef"), "name", &|| format!("{role} {name} with envFrom referencing"))?;
            }
        }
        Ok(())
    };

    if only_ephemeral {
        return require_for("spec.ephemeralContainers", "ephemeral container");
    }
    for volume in pod.get("spec.volumes").items() {
        require(volume.get("secret"), "secretName", &|| "volume with".to_owned())?;
    }
    require_for("spec.initContainers", "init container")?;
    require_for("spec.containers", "container")?;
    let mut wanted = pod.get("spec.imagePullSecrets").items().map(|secret| secret.get("name").str()).enumerate();
    match wanted.find(|(_, name)| !pull_secrets.contains(name)) {
        Some((index, name)) => refusal(format!("imagePullSecrets[{index}].name=\"{name}\""), "imagePullSecret"),
        None => Ok(()),
    }
}
