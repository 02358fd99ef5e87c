//! This folder's parser, for the fuzz targets.

use std::path::Path;

use coracle_kinds::Resource;

use super::files::Files;
use super::objects;

pub(crate) fn directory<'a>(path: &Path, kinds: impl Iterator<Item = &'a Resource>) -> Option<()> {
    let kinds: Vec<Resource> = kinds.map(objects::rules_for).collect();
    objects::read(&Files::read(path).ok()?, &kinds).ok().map(drop)
}
