//! The options of each verb, read from the query and checked.

use std::time::Duration;

use actix_web::http::header;
use coracle_kinds::rules::metadata::{is_printable, validate_field_manager};
use coracle_kinds::{Feature, FieldErrors, Release};
use coracle_registry::{ApiError, DeleteOptions, FieldValidation, Selectors, read_dry_run};
use coracle_schema::{Cursor, Value, json};
use coracle_storage::{At, ContinueToken, Revision, Start};

use super::exchange::Exchange;
use super::query::{Query, go_number_error};

const MATCH: &str = "resourceVersionMatch";
const EXACT: &str = "Exact";
const NOT_WITH_CONTINUE: &str = "resourceVersionMatch is forbidden when continue is provided";
const NOT_OLDER_THAN: &str = "NotOlderThan";
const MAX_MANAGER_BYTES: usize = 128;
const MAX_SELECTOR_BYTES: usize = 32 << 10;

/// `resourceVersion`, unless it is absent or `0`, which both mean "the present" here.
pub(super) fn revision(query: &Query) -> Result<Option<Revision>, ApiError> {
    let text = query.text("resourceVersion");
    // Unlike Rust, Go takes no plus sign. Doubling it makes Rust refuse it too.
    match text.replace('+', "++").parse::<u64>() {
        _ if text.is_empty() => Ok(None),
        Ok(number) => Ok((number > 0).then(|| Revision::new(number))),
        Err(error) => Err(ApiError::bad_request(format_args!(
            "invalid resource version: resourceVersion: Invalid value: {text:?}: {}",
            go_number_error("ParseUint", text, &error)
        ))),
    }
}

pub(super) fn selectors(query: &Query) -> Result<Selectors, ApiError> {
    let text = |name: &'static str| match query.text(name) {
        text if text.len() <= MAX_SELECTOR_BYTES => Ok(text),
        text => {
            Err(ApiError::bad_request(format_args!("{name} has {} bytes, limit is {MAX_SELECTOR_BYTES}", text.len())))
        }
    };
    Ok(Selectors {
        labels: text("labelSelector")?.parse().map_err(ApiError::bad_request)?,
        fields: text("fieldSelector")?.parse().map_err(ApiError::bad_request)?,
    })
}

fn check_match(query: &Query, supported: &[&str], errors: &mut FieldErrors) {
    let matching = Value::from(query.text(MATCH));
    if matching != "" {
        errors.one_of(&Cursor::untyped(&matching).at(MATCH), supported);
        if !query.text("continue").is_empty() {
            errors.forbidden(MATCH, NOT_WITH_CONTINUE);
        }
    }
}

/// The state that a list asks for, and its page size.
pub(super) fn page(query: &Query) -> Result<(At, Option<usize>), ApiError> {
    query.integer("timeoutSeconds")?;
    let limit = query.integer("limit")?.and_then(|limit| usize::try_from(limit).ok()).filter(|&limit| limit > 0);
    let (version, matching, token) = (query.text("resourceVersion"), query.text(MATCH), query.text("continue"));
    let mut errors = FieldErrors::default();
    if !matching.is_empty() && version.is_empty() {
        errors.forbidden(MATCH, "resourceVersionMatch is forbidden unless resourceVersion is provided");
    }
    check_match(query, &[EXACT, NOT_OLDER_THAN, ""], &mut errors);
    if matching == EXACT && version == "0" {
        errors.forbidden(MATCH, r#"resourceVersionMatch "exact" is forbidden for resourceVersion "0""#);
    }
    if query.flag("sendInitialEvents").is_some() {
        errors.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list");
    }
    ApiError::check_options("ListOptions", &errors)?;

    if !token.is_empty() {
        let token: ContinueToken =
            token.parse().map_err(|error| ApiError::bad_request(format_args!("invalid continue token: {error}")))?;
        if !["", "0"].contains(&version) {
            return Err(ApiError::bad_request("specifying resource version is not allowed when using continue"));
        }
        return Ok((At::Continue(token), limit));
    }
    Ok(match revision(query)? {
        None => (At::Present, limit.filter(|_| version.is_empty())),
        Some(revision) if matching == EXACT || (matching.is_empty() && limit.is_some()) => (At::Exact(revision), limit),
        Some(revision) => (At::NotOlderThan(revision), limit),
    })
}

pub(super) struct WatchOptions {
    pub(super) start: Start,
    pub(super) bookmarks: bool,
    pub(super) timeout: Duration,
}

pub(super) fn watch(query: &Query, release: Release, least: Duration) -> Result<WatchOptions, ApiError> {
    query.integer("limit")?;
    let seconds = query.integer("timeoutSeconds")?.filter(|&seconds| seconds > 0);
    let (initial_events, matching) = (query.flag("sendInitialEvents"), query.text(MATCH));
    let mut errors = FieldErrors::default();
    if initial_events.is_some() && matching != NOT_OLDER_THAN {
        errors.forbidden(MATCH, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
    }
    if initial_events.is_some() && !release.has(Feature::WatchList) {
        let rule = "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled";
        errors.forbidden("sendInitialEvents", rule);
    }
    if initial_events.is_none() && !matching.is_empty() {
        errors.forbidden(MATCH, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
    }
    check_match(query, &[NOT_OLDER_THAN], &mut errors);
    // A watch that names no revision has the match `NotOlderThan` by default.
    if errors.is_empty() && matches!(query.text("resourceVersion"), "" | "0") && !query.text("continue").is_empty() {
        errors.forbidden(MATCH, NOT_WITH_CONTINUE);
    }
    ApiError::check_options("ListOptions", &errors)?;

    let start = match (initial_events, revision(query)?) {
        (Some(true), not_older_than) | (None, not_older_than @ None) => Start::InitialState { not_older_than },
        (Some(false), None) => Start::Present,
        (_, Some(revision)) => Start::After(revision),
    };
    // Watches without a time limit end at random moments, so that their clients do not all return at once.
    let least = least.as_secs().clamp(1, u32::MAX.into()).cast_signed();
    let seconds = seconds.unwrap_or_else(|| fastrand::i64(least..2 * least)).min(u32::MAX.into());
    let bookmarks = query.flag("allowWatchBookmarks") == Some(true);
    Ok(WatchOptions { start, bookmarks, timeout: Duration::from_secs(seconds.unsigned_abs()) })
}

impl Exchange {
    /// Fills the call from the options of a create, update or patch. `errors` holds what the verb itself found.
    pub(super) fn read_write_options(&mut self, kind: &str, mut errors: FieldErrors) -> Result<(), ApiError> {
        let [manager, validation] = ["fieldManager", "fieldValidation"].map(|name| Value::from(self.query.text(name)));
        let manager = Cursor::untyped(&manager).at("fieldManager");
        let validation = Cursor::untyped(&validation).at("fieldValidation");
        validate_field_manager(&manager, &mut errors);
        self.call.dry_run = read_dry_run(&self.query.all("dryRun").collect(), &mut errors);
        errors.one_of(&validation, &["", "Ignore", "Strict", "Warn"]);
        self.call.field_validation = match validation.str() {
            "Ignore" => FieldValidation::Ignore,
            "Strict" => FieldValidation::Strict,
            _ => FieldValidation::Warn,
        };
        (self.call.names_manager, self.call.names_validation) = (!manager.is_empty(), !validation.is_empty());
        self.call.field_manager = if manager.is_empty() { self.program_name() } else { manager.str().to_owned() };
        ApiError::check_options(kind, &errors)
    }

    /// The start of the `User-Agent`, as the name of a field manager.
    fn program_name(&self) -> String {
        let agent = self.header(header::USER_AGENT);
        let mut name = agent.split('/').next().unwrap_or_default().to_owned();
        name.retain(is_printable);
        name.truncate(name.floor_char_boundary(MAX_MANAGER_BYTES));
        if name.is_empty() { "unknown".to_owned() } else { name }
    }

    /// Reads the options of a deletion from its body, or from the query if it has no body.
    pub(super) fn read_delete_options(&mut self, body: Option<Value>) -> Result<DeleteOptions, ApiError> {
        let query = &self.query;
        let mut options = match body {
            Some(body) => body,
            None => json!({
                "gracePeriodSeconds": query.integer("gracePeriodSeconds")?,
                "orphanDependents": query.flag("orphanDependents"),
                (DeleteOptions::IGNORE_READ_ERROR): query.flag(DeleteOptions::IGNORE_READ_ERROR),
                "propagationPolicy": query.get("propagationPolicy"),
                "preconditions": {"uid": query.get("uid"), "resourceVersion": query.get("resourceVersion").filter(|_| !self.call.name.is_empty())},
            }),
        };
        // The reference ignores the query once there is a body. A dry run that deletes is not worth copying.
        if options["dryRun"].is_null() {
            options["dryRun"] = query.all("dryRun").collect();
        }
        let mut errors = FieldErrors::default();
        let parsed = DeleteOptions::from_value(&options);
        parsed.validate(&mut errors);
        if self.state.registry.release().has(Feature::AllowUnsafeMalformedObjectDeletion) {
            parsed.validate_ignoring_read_error(self.call.name.is_empty(), &mut errors);
        }
        self.call.dry_run = read_dry_run(&options["dryRun"], &mut errors);
        ApiError::check_options("DeleteOptions", &errors)?;
        Ok(parsed)
    }
}
