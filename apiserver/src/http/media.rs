//! Content negotiation: the encoding, and the form, in which a client wants its answer.

use actix_web::http::header;
use coracle_registry::{ApiError, Reason};

use super::exchange::Exchange;

pub(super) const JSON: &str = "application/json";
pub(super) const YAML: &str = "application/yaml";
pub(super) const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Encoding {
    #[default]
    Json,
    Yaml,
    Protobuf,
}

impl Encoding {
    pub(super) fn from_media_type(media_type: &str) -> Option<Self> {
        [Self::Json, Self::Yaml, Self::Protobuf].into_iter().find(|encoding| encoding.media_type() == media_type)
    }

    pub(super) fn media_type(self) -> &'static str {
        match self {
            Self::Json => JSON,
            Self::Yaml => YAML,
            Self::Protobuf => PROTOBUF,
        }
    }
}

/// The `as` parameter. Each variant holds the `apiVersion` that was asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Form {
    #[default]
    Whole,
    Table(&'static str),
    Metadata(&'static str),
    MetadataList(&'static str),
    AggregatedDiscovery,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Format {
    pub(super) encoding: Encoding,
    pub(super) form: Form,
    pub(super) pretty: bool,
}

/// One entry of an `Accept` header.
pub(super) struct MediaRange<'a> {
    pub(super) media_type: &'a str,
    parameters: &'a str,
}

impl<'a> MediaRange<'a> {
    /// The entries that the client takes, best first.
    pub(super) fn ranked(accept: &'a str) -> Vec<Self> {
        let accept = if accept.trim().is_empty() { "*/*" } else { accept };
        let entries = accept.split(',').map(|entry| entry.split_once(';').unwrap_or((entry, "")));
        let mut ranges: Vec<Self> =
            entries.map(|(name, parameters)| MediaRange { media_type: name.trim(), parameters }).collect();
        ranges.sort_by(|a, b| b.quality().total_cmp(&a.quality()).then(a.is_wildcard().cmp(&b.is_wildcard())));
        ranges
    }

    pub(super) fn is_wildcard(&self) -> bool {
        matches!(self.media_type, "*/*" | "*" | "application/*")
    }

    pub(super) fn parameter(&self, name: &str) -> &'a str {
        let mut pairs = self.parameters.split(';').filter_map(|parameter| parameter.split_once('='));
        pairs.find(|(key, _)| key.trim() == name).map_or("", |(_, value)| value.trim())
    }

    fn quality(&self) -> f32 {
        self.parameter("q").parse().unwrap_or(1.0)
    }

    fn format(&self) -> Option<Format> {
        let encoding = if self.is_wildcard() { Encoding::Json } else { Encoding::from_media_type(self.media_type)? };
        let meta = match (self.parameter("g"), self.parameter("v")) {
            ("meta.k8s.io", "v1") => Some("meta.k8s.io/v1"),
            ("meta.k8s.io", "v1beta1") => Some("meta.k8s.io/v1beta1"),
            _ => None,
        };
        let form = match (self.parameter("as"), self.parameter("g"), self.parameter("v")) {
            ("", "", "") => Form::Whole,
            ("Table", ..) if encoding != Encoding::Protobuf => Form::Table(meta?),
            ("PartialObjectMetadata", ..) => Form::Metadata(meta?),
            ("PartialObjectMetadataList", ..) => Form::MetadataList(meta?),
            ("APIGroupDiscoveryList", "apidiscovery.k8s.io", "v2") => Form::AggregatedDiscovery,
            _ => return None,
        };
        Some(Format { encoding, form, pretty: self.parameter("pretty") == "1" })
    }
}

impl Exchange {
    /// The client's most wanted format among those that `offered` agrees to.
    pub(super) fn negotiate(&self, offered: impl Fn(&Format) -> bool) -> Result<Format, ApiError> {
        let accept = self.header(header::ACCEPT);
        let format = MediaRange::ranked(&accept).iter().filter_map(MediaRange::format).find(offered);
        let refusal = || format!("only the following media types are accepted: {JSON}, {YAML}, {PROTOBUF}");
        let format = format.ok_or_else(|| ApiError::new(Reason::NotAcceptable, refusal()))?;
        Ok(Format { pretty: format.pretty || self.wants_pretty(), ..format })
    }

    /// People get indented JSON unless they say otherwise.
    fn wants_pretty(&self) -> bool {
        match self.query.text("pretty") {
            "" => ["curl", "Wget", "Mozilla"].iter().any(|agent| self.header(header::USER_AGENT).starts_with(agent)),
            value => ["1", "t", "T", "true", "TRUE", "True"].contains(&value),
        }
    }
}
