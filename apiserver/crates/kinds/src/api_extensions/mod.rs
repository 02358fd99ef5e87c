//! `apiextensions.k8s.io`: the definitions of custom resources.

mod defaults;
mod definition;
mod keywords;
mod names;
mod rules;
mod structural;
mod versions;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![definition::resource()]
}
