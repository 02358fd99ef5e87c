//! Stock kubectl asks for tokens, and finds out whom they stand for.

use anyhow::Result;

use crate::shell::Shell;

/// Prints the user of the token that `kubectl create token` gives with these flags.
fn whoami(flags: &str) -> String {
    format!("kubectl --user=robot --token=$(kubectl create token robot {flags}) auth whoami")
}

#[tokio::test]
async fn kubectl_creates_tokens_and_says_whose_they_are() -> Result<()> {
    let bound = "--bound-object-kind=Secret --bound-object-name=a";
    let uid = "--bound-object-uid=$(kubectl get secret a -o jsonpath={.metadata.uid})";
    let script = [
        ("kubectl auth whoami", "Username coracle-admin Groups [system:masters system:authenticated]"),
        ("kubectl config set-credentials robot && kubectl create serviceaccount robot", "robot created"),
        ("kubectl create secret generic a", "created"),
        (r#"kubectl run a --image=app --overrides='{"spec":{"serviceAccountName":"robot"}}'"#, "created"),
        (r#"echo '{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}}' | kubectl create -f -"#, "created"),
        (&whoami(""), "Username system:serviceaccount:default:robot"),
        (&whoami(&format!("{bound} {uid}")), "system:serviceaccounts:default"),
        (&whoami("--bound-object-kind=Pod --bound-object-name=a"), "pod-name [a]"),
        (&whoami("--bound-object-kind=Node --bound-object-name=a"), "node-name [a]"),
        (&format!("! {} 2>&1", whoami("--audience=other")), "Unauthorized"),
        (
            "kubectl create token robot --duration=2h --audience=a --audience=b -o yaml",
            "- a - b boundObjectRef: null expirationSeconds: 7200",
        ),
        ("! kubectl create token robot --duration=1m 2>&1", "less than 10 minutes"),
        (&format!("! kubectl create token robot {bound} --bound-object-uid=x 2>&1"), "does not match the UID"),
    ];
    Shell::with("kubectl").await?.check(&script).await
}
