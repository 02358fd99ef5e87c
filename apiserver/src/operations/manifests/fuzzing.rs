//! This folder's parser, for the fuzz targets.

/// Each message must name a line that the file has. An object's name serves as the path of a field in it.
pub(crate) fn file(text: &str) -> Option<()> {
    let (manifests, faults) = super::objects::parse(text);
    let placed = manifests.iter().map(|manifest| manifest.line_of(manifest.name()));
    // YAML also ends lines with these, and the end of the text may stand on a line of its own.
    let last = text.matches(['\n', '\u{85}', '\u{2028}', '\u{2029}']).count() + 2;
    for line in placed.chain(faults.iter().map(|fault| fault.line)) {
        assert!((1..=last).contains(&line), "the file has no line {line}");
    }
    faults.is_empty().then_some(())
}
