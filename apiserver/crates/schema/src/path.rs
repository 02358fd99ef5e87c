//! A place in an object, as errors name it.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use compact_str::CompactString;

/// A place in an object, as errors name it: `spec.containers[0].env`.
///
/// Rules visit thousands of places and name few, so a path takes no allocation until it has a child.
#[derive(Clone, Default)]
pub struct Path {
    parent: Option<Rc<Path>>,
    segment: Segment,
    /// This path, as the parent of others.
    shared: OnceCell<Rc<Path>>,
}

#[derive(Clone, Default)]
enum Segment {
    #[default]
    Root,
    Field(CompactString),
    Key(CompactString),
    Index(usize),
}

impl Path {
    pub fn child(&self, field: &str) -> Path {
        self.push(Segment::Field(field.into()))
    }

    pub fn key(&self, key: &str) -> Path {
        self.push(Segment::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Path {
        self.push(Segment::Index(index))
    }

    pub fn is_root(&self) -> bool {
        matches!(self.segment, Segment::Root)
    }

    fn push(&self, segment: Segment) -> Path {
        let parent = match self.segment {
            Segment::Root => None,
            _ => Some(self.shared.get_or_init(|| Rc::new(self.clone())).clone()),
        };
        Path { parent, segment, shared: OnceCell::new() }
    }
}

impl From<&str> for Path {
    fn from(text: &str) -> Path {
        Path::default().child(text)
    }
}

impl From<String> for Path {
    fn from(text: String) -> Path {
        text.as_str().into()
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Path {
        path.clone()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parent.iter().try_for_each(|parent| parent.fmt(out))?;
        match &self.segment {
            Segment::Root => Ok(()),
            Segment::Field(name) if self.parent.is_none() => out.write_str(name),
            Segment::Field(name) => write!(out, ".{name}"),
            Segment::Key(key) => write!(out, "[{key}]"),
            Segment::Index(index) => write!(out, "[{index}]"),
        }
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// The names in `spec.template.metadata`. They are too short for `str::split` to pay off.
pub(crate) fn names(dotted: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(dotted);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = text.bytes().position(|byte| byte == b'.').unwrap_or(text.len());
        rest = text.get(end + 1..);
        Some(&text[..end])
    })
}
