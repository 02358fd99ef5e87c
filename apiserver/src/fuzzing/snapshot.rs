//! Snapshots with any entries. The target packs them itself, so that none of the three checksums stops a mutation.
//!
//! The input is three bytes that say how to damage the file, and then entries with `MARK` between them. Each is tar's
//! letter for its type, its name, a line break and its content.

use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{parts, split_at_mark};
use crate::operations::snapshot::Snapshot;

const MARK: &[u8] = b"<>";

#[derive(Default)]
struct Archive {
    tar: Vec<u8>,
    /// Where the entries' contents are in `tar`.
    contents: Vec<Range<usize>>,
    summed: Vec<u8>,
}

impl Archive {
    fn of(entries: &[u8]) -> Option<Self> {
        let mut archive = Archive::default();
        for entry in parts(entries, MARK) {
            let (head, content) = split_at_mark(entry, b"\n")?;
            let (kind, name) = head.split_first()?;
            archive.add(*kind, name, content)?;
        }
        let sum: String = openssl::sha::sha256(&archive.summed).iter().map(|byte| format!("{byte:02x}")).collect();
        archive.add(b'0', b"SHA256", (sum + "\n").as_bytes())?;
        archive.tar.extend([0; 1024]);
        Some(archive)
    }

    /// The tar crate would refuse the names that matter most.
    fn add(&mut self, kind: u8, name: &[u8], content: &[u8]) -> Option<()> {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name.get_mut(..name.len())?.copy_from_slice(name);
        header.set_entry_type(tar::EntryType::new(kind));
        header.set_size(content.len() as u64);
        header.set_cksum();
        self.tar.extend(header.as_bytes());
        self.contents.push(self.tar.len()..self.tar.len() + content.len());
        self.tar.extend(content);
        self.tar.resize(self.tar.len().next_multiple_of(512), 0);
        self.summed.extend([name, &[0], &(content.len() as u64).to_be_bytes(), content].concat());
        Some(())
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory")
}

/// What `coracle snapshot inspect` shows. Neither that nor a refusal may pass control characters to the terminal.
fn inspected(mut file: &[u8]) -> Option<(String, Vec<String>)> {
    let outcome = Snapshot::inspect(&mut file, &mut |_, _| {});
    let shown = outcome.as_ref().map_or_else(ToString::to_string, |contents| contents.to_string().replace('\n', " "));
    assert!(!shown.contains(char::is_control), "{shown:?}");
    let contents = outcome.ok()?;
    for name in &contents.files {
        assert!(name.starts_with("pki/") && name.split('/').all(|part| part != ".."), "{name:?} is taken for a key");
    }
    Some((contents.to_json(), contents.files))
}

pub(super) fn inspect(input: &[u8]) -> Option<()> {
    let (&[high, low, bits], entries) = input.split_first_chunk()?;
    let (archive, place) = (Archive::of(entries)?, usize::from(u16::from_be_bytes([high, low])));
    let file = gzip(&archive.tar);
    let whole = inspected(&file)?;
    let flipped = |bytes: &[u8]| {
        let mut damaged = bytes.to_vec();
        damaged[place % bytes.len()] ^= bits.max(1);
        damaged
    };
    assert!(inspected(&file[..place % file.len()]).is_none(), "a part of a snapshot passes for all of it");
    // Both formats have bytes that mean nothing.
    assert!(inspected(&flipped(&file)).is_none_or(|found| found == whole), "damage to the file goes unnoticed");
    let is_content = archive.contents.iter().any(|content| content.contains(&(place % archive.tar.len())));
    let repacked = inspected(&gzip(&flipped(&archive.tar)));
    assert!(repacked.is_none_or(|found| found == whole && !is_content), "damage under gzip goes unnoticed");
    Some(())
}

fn names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).expect("a directory");
    entries.map(|entry| entry.expect("an entry").file_name().display().to_string()).collect()
}

pub(super) fn restore(input: &[u8]) -> Option<()> {
    let file = gzip(&Archive::of(input.get(3..)?)?.tar);
    // This fails on a name that leads out of the directory, before anything could be written there.
    let (_, key_files) = inspected(&file)?;
    let parent = tempfile::tempdir().expect("a temporary directory");
    let data_dir = parent.path().join("data");
    if Snapshot::restore_from(&mut &file[..], &data_dir, &mut |_, _| {}).is_err() {
        assert_eq!(names(parent.path()), [""; 0], "a failed restore has left files");
        return None;
    }
    assert_eq!(names(parent.path()), ["data"]);
    assert!(names(&data_dir).iter().all(|name| name == "pki" || name == "store"));
    assert!(key_files.iter().all(|name| data_dir.join(name).is_file()), "a key is missing after a restore");
    Some(())
}

fn object(names: &[u8], revision: u64, value: &[u8]) -> Vec<u8> {
    let key = [b"o", names, &(!revision).to_be_bytes()].concat();
    [&key, value].map(|field| [&(field.len() as u64).to_be_bytes(), field].concat()).concat()
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let header = |objects| format!("0coracle-snapshot.json\n{{\"version\":1,\"revision\":9,\"objects\":{objects}}}");
    let event = object(b"events\0default/a\x01\x02\0", 7, b"\x02\0\0\x01\x99\0\0\0\0\x01v1\0\0\0{}");
    let pod = object(b"pods\0default/a\0", 8, b"\x01\x01v1\0\0\0{}");
    let part = |name: &str, objects: &[&[u8]]| [name.as_bytes(), &objects.concat()].concat();
    let snapshots: [Vec<Vec<u8>>; 5] = [
        vec![header(0).into()],
        vec![header(2).into(), b"0pki/ca.crt\na".into(), part("0store/2\n", &[&event, &pod])],
        vec![header(2).into(), b"0pki/a/b.key\nb".into(), part("0store/1\n", &[&event]), part("0store/2\n", &[&pod])],
        vec![header(0).into(), b"0pki/../a\na".into(), b"2pki/link\n".into()],
        vec![b"0error\nthe disk is full".into()],
    ];
    snapshots.iter().map(|entries| [b"\x02\x10\x01", &entries.join(MARK)[..]].concat()).collect()
}
