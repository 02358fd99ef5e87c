//! `authorization.k8s.io`: questions about what a user may do. They are answered, and never stored.

mod access_review;

use self::access_review::AccessReview;
use crate::{Resource, Strategy, Verb};

const API_VERSION: &str = "authorization.k8s.io/v1";

struct RulesReview;

impl Strategy for RulesReview {}

pub(crate) fn resources() -> Vec<Resource> {
    [
        Resource::namespaced(API_VERSION, "LocalSubjectAccessReview", "localsubjectaccessreviews", AccessReview::Local),
        Resource::cluster(API_VERSION, "SelfSubjectAccessReview", "selfsubjectaccessreviews", AccessReview::Own),
        Resource::cluster(API_VERSION, "SelfSubjectRulesReview", "selfsubjectrulesreviews", RulesReview),
        Resource::cluster(API_VERSION, "SubjectAccessReview", "subjectaccessreviews", AccessReview::Anywhere),
    ]
    .map(|resource| Resource { verbs: vec![Verb::Create], ..resource })
    .into()
}
