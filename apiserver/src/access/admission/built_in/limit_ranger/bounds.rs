//! How a pod or a claim breaks one item of a LimitRange.

use coracle_schema::{Cursor, Quantity};

use coracle_kinds::amounts::{self, Amounts};

pub(super) fn of_pod(pod: &Cursor<'_>, item: &Cursor<'_>) -> Vec<String> {
    let spec = pod.get("spec");
    match item.get("type").str() {
        "Container" => {
            let containers = spec.get("containers").items().chain(spec.get("initContainers").items());
            let lists =
                containers.map(|it| [amounts::REQUESTS, amounts::LIMITS].map(|list| amounts::read(&it.get(list))));
            lists.flat_map(|[requests, limits]| of_resources(item, &requests, &limits)).collect()
        }
        "Pod" => {
            of_resources(item, &amounts::of_pod(&spec, amounts::REQUESTS), &amounts::of_pod(&spec, amounts::LIMITS))
        }
        _ => Vec::new(),
    }
}

pub(super) fn of_claim(claim: &Cursor<'_>, item: &Cursor<'_>) -> Vec<String> {
    if item.get("type").str() != "PersistentVolumeClaim" {
        return Vec::new();
    }
    let requests = amounts::read(&claim.get("spec.resources.requests"));
    [MINIMUM, MAXIMUM].iter().flat_map(|bound| bound.breaches(item, &[("request", &requests)])).collect()
}

fn of_resources(item: &Cursor<'_>, requests: &Amounts, limits: &Amounts) -> Vec<String> {
    let (request, limit) = (("request", requests), ("limit", limits));
    let mut found = MINIMUM.breaches(item, &[request, limit]);
    found.extend(MAXIMUM.breaches(item, &[limit, request]));
    for (name, most) in amounts::read(&item.get("maxLimitRequestRatio")) {
        let [request, limit] = [requests, limits].map(|list| list.get(&name).filter(|amount| !amount.is_zero()));
        let fault = match (request, limit) {
            (None, _) => "no request is specified or request is 0".to_owned(),
            (_, None) => "no limit is specified or limit is 0".to_owned(),
            (Some(request), Some(limit)) => {
                let ratio = thousandths(limit) / thousandths(request);
                if ratio * 1000.0 <= thousandths(&most) {
                    continue;
                }
                format!("provided ratio is {ratio:.6}")
            }
        };
        found.push(format!("{name} max limit to request ratio per {} is {most}, but {fault}", item.get("type").str()));
    }
    found
}

fn thousandths(amount: &Quantity) -> f64 {
    (amount.approximate() * 1000.0).round()
}

struct Bound {
    field: &'static str,
    word: &'static str,
    is_past: fn(&Quantity, &Quantity) -> bool,
}

const MINIMUM: Bound = Bound { field: "min", word: "minimum", is_past: Quantity::lt };
const MAXIMUM: Bound = Bound { field: "max", word: "maximum", is_past: Quantity::gt };

impl Bound {
    /// The first of the named `lists` must have each bounded resource. The others may.
    fn breaches(&self, item: &Cursor<'_>, lists: &[(&str, &Amounts)]) -> Vec<String> {
        let breach = |(name, bound): (String, Quantity)| {
            let fault = lists.iter().enumerate().find_map(|(index, (noun, list))| match list.get(&name) {
                None if index == 0 => Some(format!(".  No {noun} is specified")),
                Some(amount) if (self.is_past)(amount, &bound) => Some(format!(", but {noun} is {amount}")),
                _ => None,
            })?;
            Some(format!("{} {name} usage per {} is {bound}{fault}", self.word, item.get("type").str()))
        };
        amounts::read(&item.get(self.field)).into_iter().filter_map(breach).collect()
    }
}
