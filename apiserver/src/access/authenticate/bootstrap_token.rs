//! Bootstrap tokens, `ID.SECRET`, with which a new node asks for its certificate. Each is a Secret in `kube-system`.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_kinds::User;
use coracle_registry::{ApiError, Registry, meta};
use coracle_schema::Value;
use jiff::Timestamp;
use openssl::sha::sha256;

const GROUP: &str = "system:bootstrappers";

pub(super) async fn user(registry: &Arc<Registry>, token: &[u8]) -> Result<Option<User>, ApiError> {
    let is_word = |text: &str, length| text.len() == length && text.bytes().all(is_lower_alphanumeric);
    let parts = str::from_utf8(token).ok().and_then(|token| token.split_once('.'));
    let Some((id, password)) = parts.filter(|(id, password)| is_word(id, 6) && is_word(password, 16)) else {
        return Ok(None);
    };
    let secret = registry.endpoint("v1", "secrets")?.find("kube-system", &format!("bootstrap-token-{id}")).await?;
    let outcome = secret.ok_or("it has no Secret").and_then(|secret| check(&secret, id, password));
    Ok(outcome.inspect_err(|why| tracing::debug!(id, why, "a bootstrap token is refused")).ok())
}

fn is_lower_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

fn check(secret: &Value, id: &str, password: &str) -> Result<User, &'static str> {
    let field = |key: &str| {
        let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap_or_default()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    if secret["type"] != "bootstrap.kubernetes.io/token" || !meta(secret, "deletionTimestamp").is_empty() {
        return Err("its Secret has another type, or is being deleted");
    }
    // Comparing hashes takes a time that says nothing about the password.
    if sha256(field("token-secret").as_bytes()) != sha256(password.as_bytes()) || field("token-id") != id {
        return Err("it does not match its Secret");
    }
    let expiration = field("expiration");
    if !expiration.is_empty() && !coracle_schema::time::parse(&expiration).is_ok_and(|end| end >= Timestamp::now()) {
        return Err("it has expired");
    }
    if field("usage-bootstrap-authentication") != "true" {
        return Err("it is not meant for authentication");
    }
    let extra = field("auth-extra-groups");
    let mut groups: BTreeSet<&str> = if extra.is_empty() { BTreeSet::new() } else { extra.split(',').collect() };
    if !groups.iter().all(|group| is_bootstrap_group(group)) {
        return Err("one of its groups is not under system:bootstrappers:");
    }
    groups.insert(GROUP);
    Ok(User::new(format!("system:bootstrap:{id}"), groups))
}

fn is_bootstrap_group(group: &str) -> bool {
    group.strip_prefix(GROUP).and_then(|rest| rest.strip_prefix(':')).is_some_and(|name| {
        name.len() <= 256
            && name.bytes().last().is_some_and(is_lower_alphanumeric)
            && name.bytes().all(|byte| is_lower_alphanumeric(byte) || b":-".contains(&byte))
    })
}
