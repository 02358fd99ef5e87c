//! Role and ClusterRole: lists of what may be done.

use coracle_schema::{Cursor, Value};

use crate::rules::labels;
use crate::{FieldErrors, Strategy};

pub(super) struct Role {
    pub(super) namespaced: bool,
}

impl Strategy for Role {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        object.get("rules").items().for_each(|rule| self.validate_rule(&rule, errors));
        if !self.namespaced
            && let Some(aggregation) = object.get("aggregationRule").present()
        {
            validate_aggregation(&aggregation.get("clusterRoleSelectors"), errors);
        }
    }
}

impl Role {
    fn validate_rule(&self, rule: &Cursor<'_>, errors: &mut FieldErrors) {
        let detail = if errors.release().is_at_least(36) { "" } else { "verbs must contain at least one value" };
        errors.require_with(&rule.get("verbs"), detail);
        let urls = rule.get("nonResourceURLs");
        if urls.is_empty() {
            errors.require_with(&rule.get("apiGroups"), "resource rules must supply at least one api group");
            errors.require_with(&rule.get("resources"), "resource rules must supply at least one resource");
            return;
        }
        if self.namespaced {
            errors.invalid(&urls, "namespaced rules cannot apply to non-resource URLs");
        }
        if ["apiGroups", "resources", "resourceNames"].iter().any(|field| !rule.get(field).is_empty()) {
            errors.invalid(&urls, "rules cannot apply to both regular resources and non-resource URLs");
        }
    }
}

fn validate_aggregation(selectors: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.require_with(selectors, "at least one clusterRoleSelector required if aggregationRule is non-nil");
    for selector in selectors.items() {
        let before = errors.len();
        labels::validate_selector(&selector, errors);
        if errors.len() > before {
            errors.invalid_value(&selector, Value::Null, "invalid label selector.");
        }
    }
}
