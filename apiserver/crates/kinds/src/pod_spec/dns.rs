//! What goes into a pod's `resolv.conf` and `hosts` files.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::{names, network};

const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCHES: usize = 32;
const MAX_SEARCH_LINE: usize = 2048;

pub(super) fn validate_config(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let config = spec.get("dnsConfig");
    let (servers, searches) = (config.get("nameservers"), config.get("searches"));
    if spec.get("dnsPolicy").str() == "None" {
        if !config.exists() {
            return errors.required(config, "must provide `dnsConfig` when `dnsPolicy` is None");
        }
        if servers.is_empty() {
            return errors.required(servers, "must provide at least one DNS nameserver when `dnsPolicy` is None");
        }
    }
    if servers.len() > MAX_NAMESERVERS {
        errors.invalid(&servers, format_args!("must not have more than {MAX_NAMESERVERS} nameservers"));
    }
    for server in servers.items() {
        network::validate_legacy_ip(&server, errors);
    }

    if searches.len() > MAX_SEARCHES {
        errors.invalid(&searches, format_args!("must not have more than {MAX_SEARCHES} search paths"));
    }
    if searches.strings().map(|domain| domain.len() + 1).sum::<usize>() > MAX_SEARCH_LINE + 1 {
        let rule =
            format!("must not have more than {MAX_SEARCH_LINE} characters (including spaces) in the search list");
        errors.invalid(&searches, rule);
    }
    for domain in searches.items().filter(|domain| domain.str() != ".") {
        errors.check_text(&domain, domain.str().strip_suffix('.').unwrap_or(domain.str()), search_domain);
    }
    for option in config.get("options").items().filter(|option| option.get("name").is_empty()) {
        errors.required(option, "must not be empty");
    }
}

/// A subdomain whose labels may hold underscores, and start with one.
fn search_domain(domain: &str) -> Vec<String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label = |label: &str| {
        let word = label.strip_prefix('_').unwrap_or(label);
        word.starts_with(is_plain) && word.ends_with(is_plain) && word.chars().all(|c| is_plain(c) || "-_".contains(c))
    };
    let form = names::unless(domain.split('.').all(is_label), || {
        let label = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
        names::pattern_message(
            "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', and \
             must start and end with an alphanumeric character",
            &["example.com"],
            &format!(r"{label}(\.{label})*"),
        )
    });
    [names::at_most(domain, 253), form].concat()
}

pub(super) fn validate_host_aliases(aliases: &Cursor<'_>, errors: &mut FieldErrors) {
    for alias in aliases.items() {
        network::validate_legacy_ip(&alias.get("ip"), errors);
        alias.get("hostnames").items().for_each(|name| errors.check(&name, names::dns_subdomain));
    }
}
