//! This folder's parser, for the fuzz targets.

use std::path::Path;

use crate::base::StartError;

pub(crate) fn configuration(path: &Path) -> Result<(), StartError> {
    super::file::read(path).map(|steps| assert!(!steps.is_empty(), "a server would have no authorizer"))
}
