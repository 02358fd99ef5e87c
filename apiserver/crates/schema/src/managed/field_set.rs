//! A set of paths into an object, as a tree of steps.
//!
//! A path can be in the set while paths below it are not, and the other way round. In `fieldsV1` an empty object
//! or a `"."` marks a path that is in the set, so this holds `.a`, `.a.b` and `.c.d`, but not `.c`:
//!
//! ```text
//! {"f:a": {".": {}, "f:b": {}}, "f:c": {"f:d": {}}}
//! ```

use smallvec::SmallVec;

use super::step::{self, Parsed};
use crate::json::scanner::{Scanner, Token};
use crate::{Members, Text, Type, Value, json};

/// The children of a set that is being built. Most sets have few, and then get no more memory than they need.
pub(super) type Children = SmallVec<[(Text, FieldSet); 4]>;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct FieldSet {
    /// Whether the path that leads here is in the set.
    pub here: bool,
    /// In the order of their steps, which are distinct. No child is empty.
    children: Vec<(Text, FieldSet)>,
}

/// The paths of each set behind its step, which may repeat.
impl FromIterator<(Text, FieldSet)> for FieldSet {
    fn from_iter<I: IntoIterator<Item = (Text, FieldSet)>>(children: I) -> Self {
        FieldSet::of(children.into_iter().collect())
    }
}

impl FieldSet {
    /// The set of the one path that leads here.
    pub fn leaf() -> Self {
        FieldSet { here: true, children: Vec::new() }
    }

    /// The path that leads here, and those of each set behind its step. The steps must be distinct and in order.
    pub fn whole(children: Vec<(Text, FieldSet)>) -> Self {
        FieldSet { here: true, children }
    }

    /// The paths of each set behind its step, which may repeat.
    pub fn of(mut children: Children) -> Self {
        children.retain(|(_, child)| !child.is_empty());
        if !children.is_sorted_by(|left, right| left.0 < right.0) {
            children.sort_by(|left, right| left.0.cmp(&right.0));
            // All the sets of one step are joined at once, since a client may repeat it very often.
            let join = |alike: &mut [(Text, FieldSet)]| {
                let (step, first) = std::mem::take(&mut alike[0]);
                if alike.len() == 1 {
                    return (step, first);
                }
                let here = first.here || alike.iter().any(|(_, set)| set.here);
                let later = alike.iter_mut().flat_map(|(_, set)| std::mem::take(&mut set.children));
                (step, FieldSet { here, ..first.children.into_iter().chain(later).collect() })
            };
            children = children.chunk_by_mut(|left, right| left.0 == right.0).map(join).collect();
        }
        if children.spilled() {
            return FieldSet { here: false, children: children.into_vec() };
        }
        let mut exact = Vec::with_capacity(children.len());
        exact.extend(children);
        FieldSet { here: false, children: exact }
    }

    /// The set of one path, such as `spec.replicas`.
    pub fn of_path(dotted: &str) -> Self {
        let behind = |below, name| FieldSet::from_iter([(step::member(name), below)]);
        dotted.trim_start_matches('.').rsplit('.').fold(FieldSet::leaf(), behind)
    }

    /// Reads `fieldsV1`.
    pub fn decode(encoded: &Value) -> Option<Self> {
        let written;
        let text = match encoded.as_object().and_then(Members::text) {
            Some(text) => text.as_bytes(),
            None => {
                written = json::encode(encoded, &Type::Any);
                &written
            }
        };
        Some(FieldSet { here: false, ..Self::decode_node(&mut Scanner::new(text, json::STORED_DEPTH))? })
    }

    fn decode_node(scanner: &mut Scanner<'_>) -> Option<Self> {
        match scanner.token().ok()? {
            Token::Object => {}
            Token::Null => return Some(FieldSet::leaf()),
            _ => return None,
        }
        let (mut here, mut children) = (false, Children::new());
        while let Some(key) = scanner.next_key().ok()? {
            here |= key == ".";
            match if key == "." { Parsed::Unknown } else { step::parse(&key) } {
                Parsed::Step(step) => children.push((step, Self::decode_node(scanner)?)),
                Parsed::Unknown => drop(scanner.raw().ok()?),
                Parsed::Malformed => return None,
            }
        }
        Some(FieldSet { here: here || children.is_empty(), ..FieldSet::of(children) })
    }

    /// Whether a stored `fieldsV1` may have a path of this set, or one below it. It reads only as far as it has to.
    pub fn may_meet(&self, encoded: &Value) -> bool {
        let Some(text) = encoded.as_object().and_then(Members::text) else { return true };
        self.is_apart_from(&mut Scanner::new(text.as_bytes(), json::STORED_DEPTH)).is_none()
    }

    fn is_apart_from(&self, scanner: &mut Scanner<'_>) -> Option<()> {
        matches!(scanner.token().ok()?, Token::Object).then_some(())?;
        while let Some(key) = scanner.next_key().ok()? {
            let below = match if key == "." { Parsed::Unknown } else { step::parse(&key) } {
                Parsed::Step(step) => self.child(&step),
                Parsed::Unknown => None,
                Parsed::Malformed => return None,
            };
            match below {
                Some(below) if below.here => return None,
                Some(below) => below.is_apart_from(scanner)?,
                None if scanner.peek().ok()? == b'{' => _ = scanner.stored_object().ok()?,
                None => return None,
            }
        }
        Some(())
    }

    /// `fieldsV1`, as text.
    pub fn encode(&self) -> Value {
        let mut text = Vec::with_capacity(if self.has_children() { 4096 } else { 2 });
        let depth = self.write(&mut text);
        // It stands in an entry, in the list, in the metadata, in the object.
        const PLACE: usize = 4;
        let mut encoded = json::document(&text, None, PLACE);
        if depth + PLACE > crate::normalize::MAX_DEPTH {
            encoded.make_object().set_normalized(Default::default());
        }
        encoded
    }

    /// Gives how deeply the text nests.
    fn write(&self, out: &mut Vec<u8>) -> usize {
        if !self.has_children() {
            out.extend_from_slice(b"{}");
            return 1;
        }
        out.extend_from_slice(if self.here { br#"{".":{},"# } else { b"{" });
        let mut depth = 0;
        for (step, child) in &self.children {
            json::write_string(out, step);
            out.push(b':');
            depth = depth.max(child.write(out));
            out.push(b',');
        }
        out.pop();
        out.push(b'}');
        depth + 1
    }

    pub fn is_empty(&self) -> bool {
        !self.here && self.children.is_empty()
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&FieldSet> {
        self.children.binary_search_by(|(own, _)| own.as_str().cmp(step)).ok().map(|at| &self.children[at].1)
    }

    /// Lets `edit` change the set behind each first step.
    pub fn edit_children(&mut self, mut edit: impl FnMut(&str, &mut FieldSet)) {
        self.children.retain_mut(|(step, child)| {
            edit(step, child);
            !child.is_empty()
        });
    }

    pub fn add(&mut self, other: FieldSet) {
        self.here |= other.here;
        if self.children.is_empty() {
            self.children = other.children;
            return;
        }
        let known = self.children.len();
        for (step, below) in other.children {
            match self.children[..known].binary_search_by(|(own, _)| own.cmp(&step)) {
                Ok(at) => self.children[at].1.add(below),
                Err(_) => self.children.push((step, below)),
            }
        }
        if self.children.len() > known {
            self.children.sort_by(|left, right| left.0.cmp(&right.0));
        }
    }

    /// Takes out the paths of `other`, but not those below them.
    pub fn subtract(&mut self, other: &FieldSet) {
        self.here &= !other.here;
        if other.has_children() {
            self.edit_children(|step, child| other.child(step).into_iter().for_each(|other| child.subtract(other)));
        }
    }

    /// Takes out a path such as `status`, and all below it.
    pub fn cut(&mut self, dotted: &str) {
        let (name, rest) = dotted.split_once('.').map_or((dotted, None), |(name, rest)| (name, Some(rest)));
        self.edit_children(|step, child| match rest {
            _ if step::member_name(step) != Some(name) => {}
            Some(rest) => child.cut(rest),
            None => *child = FieldSet::default(),
        });
    }

    pub fn intersection(&self, other: &FieldSet) -> FieldSet {
        if self.children.len() > other.children.len() {
            return other.intersection(self);
        }
        let common = |(step, child): &(Text, FieldSet)| {
            Some(child.intersection(other.child(step)?))
                .filter(|both| !both.is_empty())
                .map(|both| (step.clone(), both))
        };
        FieldSet { here: self.here && other.here, children: self.children.iter().filter_map(common).collect() }
    }

    pub fn contains_all(&self, other: &FieldSet) -> bool {
        (self.here || !other.here)
            && other
                .children
                .iter()
                .all(|(step, other)| self.child(step).is_some_and(|child| child.contains_all(other)))
    }

    /// The paths as messages show them. At each level, those that end there come first.
    pub fn paths(&self) -> Vec<String> {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by(|(left, _), (right, _)| step::compare(left, right));
        let ending = children.iter().filter(|(_, child)| child.here).map(|(step, _)| step::display(step));
        let deeper = children.iter().flat_map(|(step, child)| {
            let prefix = step::display(step);
            child.paths().into_iter().map(move |rest| format!("{prefix}{rest}"))
        });
        ending.chain(deeper).collect()
    }
}
