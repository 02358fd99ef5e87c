//! The user that a trusted front proxy names in a request's headers.

use actix_web::http::header::HeaderMap;
use coracle_kinds::User;
use percent_encoding::percent_decode_str;

use crate::access::FrontProxyConfig;

pub(super) fn user(config: &FrontProxyConfig, headers: &HeaderMap) -> Option<User> {
    let values = |name: &str| -> Vec<String> {
        headers.get_all(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
    };
    let first = |names: &[String]| {
        names.iter().find_map(|name| values(name).into_iter().next().filter(|value| !value.is_empty()))
    };
    let groups = config.group_headers.iter().flat_map(|name| values(name)).filter(|group| !group.is_empty());
    let mut user = User::new(first(&config.username_headers)?, groups);
    user.uid = first(&config.uid_headers).unwrap_or_default();
    for prefix in config.extra_headers_prefix.iter().map(|prefix| prefix.to_ascii_lowercase()) {
        for name in headers.keys() {
            if let Some(key) = name.as_str().strip_prefix(prefix.as_str()) {
                let key = percent_decode_str(key).decode_utf8_lossy().into_owned();
                user.extra.entry(key).or_default().extend(values(name.as_str()));
            }
        }
    }
    Some(user)
}
