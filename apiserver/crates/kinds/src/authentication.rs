//! `authentication.k8s.io`: the questions of who a token, or the caller, is. They are answered, and never stored.

use crate::{Resource, Strategy, Verb};

pub(crate) fn resources() -> Vec<Resource> {
    let review = |kind, plural| Resource {
        verbs: vec![Verb::Create],
        ..Resource::cluster("authentication.k8s.io/v1", kind, plural, Review)
    };
    vec![review("SelfSubjectReview", "selfsubjectreviews"), review("TokenReview", "tokenreviews")]
}

struct Review;

impl Strategy for Review {}
