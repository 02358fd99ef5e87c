//! Where a webhook is reached: at a URL, or through a Service.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::{names, url};

const URL_FORM: &str = "desired format: https://host[/path]";

pub(crate) fn validate(config: &Cursor<'_>, errors: &mut FieldErrors) {
    match (config.get("url").present(), config.get("service").present()) {
        (Some(url), None) => validate_url(&url, errors),
        (None, Some(service)) => validate_service(&service, errors),
        _ => errors.required(config, "exactly one of url or service is required"),
    }
}

fn validate_url(field: &Cursor<'_>, errors: &mut FieldErrors) {
    let url = match url::split(field.str()) {
        Ok(url) => url,
        Err(problem) => {
            let text = field.str();
            return errors
                .required(field, format_args!("url must be a valid URL: parse {text:?}: {problem}; {URL_FORM}"));
        }
    };
    let scheme = url.scheme.to_ascii_lowercase();
    if scheme != "https" {
        errors.invalid_value(field, scheme, format_args!("'https' is the only allowed URL scheme; {URL_FORM}"));
    }
    if url.host.is_empty() {
        errors.invalid_value(field, "", format_args!("host must be specified; {URL_FORM}"));
    }
    if let Some(user) = url.user {
        errors.invalid_value(field, user, "user information is not permitted in the URL");
    }
    for (part, name) in [(url.fragment, "fragments"), (url.query, "query parameters")] {
        if !part.is_empty() {
            errors.invalid_value(field, part, format_args!("{name} are not permitted in the URL"));
        }
    }
}

fn validate_service(service: &Cursor<'_>, errors: &mut FieldErrors) {
    // Each of the two is reported under the other's path.
    errors.require(&service.get("namespace").at(service.get("name")));
    errors.require(&service.get("name").at(service.get("namespace")));
    let port = service.get("port");
    if !(1..=65535).contains(&port.int()) {
        errors.invalid(&port, "port is not valid: must be between 1 and 65535, inclusive");
    }

    let path = service.get("path");
    if matches!(path.str(), "" | "/") {
        return;
    }
    if !path.str().starts_with('/') {
        errors.invalid(&path, "must start with a '/'");
    }
    // The first character is skipped even if it is no slash.
    let segments: String = path.str().chars().skip(1).collect();
    for (index, segment) in segments.strip_suffix('/').unwrap_or(&segments).split('/').enumerate() {
        if segment.is_empty() {
            errors.invalid(&path, format_args!("segment[{index}] may not be empty"));
            continue;
        }
        for problem in names::dns_subdomain(segment) {
            errors.invalid(&path, format_args!("segment[{index}]: {problem}"));
        }
    }
}
