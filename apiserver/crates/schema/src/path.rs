//! A place in an object, as errors name it.

use std::fmt;
use std::rc::Rc;

use crate::Text;

/// A place in an object, as errors name it: `spec.containers[0].env`.
#[derive(Clone, Default)]
pub struct Path(Trail);

#[derive(Clone, Default)]
enum Trail {
    #[default]
    Root,
    Step(Rc<(Path, Segment)>),
    /// Rules visit thousands of places and name few, so a first reading keeps no paths. See [`crate::Cursor::unnamed`].
    NotKept,
}

enum Segment {
    Field(Text),
    Key(Text),
    Index(usize),
}

impl Path {
    pub(crate) const NOT_KEPT: Path = Path(Trail::NotKept);

    #[inline]
    pub fn child(&self, field: &str) -> Path {
        self.push(|| Segment::Field(field.into()))
    }

    #[inline]
    pub fn key(&self, key: &str) -> Path {
        self.push(|| Segment::Key(key.into()))
    }

    #[inline]
    pub fn index(&self, index: usize) -> Path {
        self.push(|| Segment::Index(index))
    }

    pub fn is_root(&self) -> bool {
        matches!(self.0, Trail::Root)
    }

    #[inline]
    fn push(&self, segment: impl FnOnce() -> Segment) -> Path {
        match self.0 {
            Trail::NotKept => Path::NOT_KEPT,
            _ => self.push_kept(segment),
        }
    }

    #[cold]
    fn push_kept(&self, segment: impl FnOnce() -> Segment) -> Path {
        Path(Trail::Step(Rc::new((self.clone(), segment()))))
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
        let Trail::Step(step) = &self.0 else { return Ok(()) };
        let (parent, segment) = &**step;
        parent.fmt(out)?;
        match segment {
            Segment::Field(name) if parent.is_root() => out.write_str(name),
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
#[inline]
pub(crate) fn names(dotted: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(dotted);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = text.bytes().position(|byte| byte == b'.').unwrap_or(text.len());
        rest = text.get(end + 1..);
        Some(&text[..end])
    })
}
