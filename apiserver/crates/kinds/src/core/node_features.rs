//! The features that a kubelet declares in its Node's status, so that the scheduler can take them into account.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

const FORM: &str = "must start with an UpperCamelCase segment, with subsequent segments separated by '/' (e.g., MyFeature \
                    or MyFeature/mySubFeature), and contain only alphanumeric characters and slashes";

pub(super) fn validate(features: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut previous = None;
    for feature in features.items() {
        let name = feature.str();
        let problems = [names::at_most(name, 253), names::unless(is_well_formed(name), || FORM.to_owned())].concat();
        if let Some(problem) = problems.first() {
            errors.invalid(&feature, format_args!("invalid feature name {name:?}: {problem}"));
        }
        if previous == Some(name) {
            errors.duplicate(&feature);
        } else if previous > Some(name) {
            errors.invalid(&feature, "list must be sorted alphabetically");
        }
        previous = Some(name);
    }
}

fn is_well_formed(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic()) && word.chars().all(|c| c.is_ascii_alphanumeric())
    };
    name.starts_with(|c: char| c.is_ascii_uppercase()) && name.split('/').all(is_word)
}
