//! The labels and selectable fields of one object, kept beside its bytes.

use std::fmt;

/// What selectors look at. All names and values share one allocation, since the cache holds one of these per object.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Name, value, name, value and so on, labels first.
    text: Box<str>,
    /// Where each name and its value end in `text`.
    ends: Box<[(u32, u32)]>,
    labels: u32,
    is_being_deleted: bool,
}

impl Attributes {
    pub fn new(
        labels: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let (mut text, mut ends) = (String::with_capacity(512), Vec::with_capacity(24));
        let mut append = |part: &str| {
            text.push_str(part);
            u32::try_from(text.len()).unwrap_or(u32::MAX)
        };
        ends.extend(labels.into_iter().map(|(name, value)| (append(name.as_ref()), append(value.as_ref()))));
        let labels = u32::try_from(ends.len()).unwrap_or(u32::MAX);
        ends.extend(fields.into_iter().map(|(name, value)| (append(name.as_ref()), append(value.as_ref()))));
        Self { text: text.as_str().into(), ends: ends.as_slice().into(), labels, is_being_deleted: false }
    }

    /// Updates of an object that is being deleted lead to its deletion, and so are taken on a full disk too.
    #[must_use]
    pub fn being_deleted(self, is_being_deleted: bool) -> Self {
        Self { is_being_deleted, ..self }
    }

    pub(crate) fn is_being_deleted(&self) -> bool {
        self.is_being_deleted
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.pairs().take(self.labels as usize).find_map(|(name, value)| (name == key).then_some(value))
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.pairs().skip(self.labels as usize).find_map(|(field, value)| (field == name).then_some(value))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends)
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let part = |from: u32, to: u32| self.text.get(from as usize..to as usize).unwrap_or_default();
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&(middle, end)| (part(std::mem::replace(&mut start, end), middle), part(middle, end)))
    }
}

impl fmt::Debug for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.pairs().collect();
        let (labels, fields) = pairs.split_at(self.labels as usize);
        f.debug_struct("Attributes").field("labels", &labels).field("fields", &fields).finish()
    }
}
