//! The user that a service account stands for.

use coracle_kinds::User;
use coracle_kinds::rules::names::{dns_label, dns_subdomain};

const PREFIX: &str = "system:serviceaccount:";

pub fn user_name(namespace: &str, account: &str) -> String {
    format!("{PREFIX}{namespace}:{account}")
}

/// The namespace and the account. A user whose name only looks like an account's is an ordinary user.
pub fn of_user(user: &str) -> Option<(&str, &str)> {
    let parts = user.strip_prefix(PREFIX)?.split_once(':');
    parts.filter(|(namespace, name)| dns_label(namespace).is_empty() && dns_subdomain(name).is_empty())
}

pub fn groups(namespace: &str) -> [String; 2] {
    ["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")]
}

pub fn user(namespace: &str, account: &str) -> User {
    User::new(user_name(namespace, account), groups(namespace))
}
