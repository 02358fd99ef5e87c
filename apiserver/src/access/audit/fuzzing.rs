//! This folder's parser, for the fuzz targets.

use std::path::Path;

use super::policy::Policy;
use crate::base::StartError;

pub(crate) fn policy(path: &Path) -> Result<(), StartError> {
    Policy::load(path).map(drop)
}
