//! The devices that drivers publish, and how much of each is allocated.

use std::collections::BTreeMap;

use coracle_cluster::node_selector;
use coracle_cluster::taints::{NO_EXECUTE, NO_SCHEDULE, Taint};
use coracle_schema::Value;
use foldhash::{HashMap, HashSet};

use super::capacity::thousandths;
use crate::cache::Cache;
use crate::digest::{Node, entries, string};

pub struct Device<'a> {
    pub number: usize,
    pub driver: &'a str,
    pub pool: &'a str,
    pub name: &'a str,
    pub value: &'a Value,
    /// What has the fields that say which nodes reach it: the device itself, or the spec of its slice.
    pub location: &'a Value,
    /// Those that bar it, its own and those of rules.
    pub taints: Vec<Taint>,
    /// Whether its pool is complete, and names no device twice.
    pub is_settled: bool,
    pub holding: Holding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    Free,
    Shared,
    Exclusive,
}

/// Something of which devices use up amounts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stock<'a> {
    /// By the device's number and the capacity's name.
    Capacity(usize, &'a str),
    /// By the driver, the pool, the set and the counter.
    Counter([&'a str; 4]),
}

#[derive(Default)]
pub struct Inventory<'a> {
    devices: Vec<Device<'a>>,
    /// The devices of each node. Those that several nodes reach are under the empty name.
    by_node: HashMap<&'a str, Vec<usize>>,
    /// In thousandths.
    left: HashMap<Stock<'a>, i128>,
}

impl<'a> Device<'a> {
    pub fn is_shareable(&self) -> bool {
        self.value["allowMultipleAllocations"] == true
    }

    /// What it takes of its pool's counters while anyone holds it.
    pub fn counters(&self) -> impl Iterator<Item = (Stock<'a>, i128)> + use<'a> {
        let (driver, pool) = (self.driver, self.pool);
        self.value["consumesCounters"].items().iter().flat_map(move |it| counters(driver, pool, it, "counterSet"))
    }

    /// A name without a domain is in that of the driver.
    pub fn attribute(&self, name: &str) -> &'a Value {
        let short = name.split_once('/').filter(|(domain, _)| *domain == self.driver).map(|(_, short)| short);
        let attributes = &self.value["attributes"];
        attributes.get(name).or_else(|| attributes.get(short?)).unwrap_or_default()
    }
}

fn counters<'a>(
    driver: &'a str,
    pool: &'a str,
    set: &'a Value,
    name_field: &str,
) -> impl Iterator<Item = (Stock<'a>, i128)> + use<'a> {
    let name = string(&set[name_field]);
    let all = entries(&set["counters"]);
    all.map(move |(counter, it)| (Stock::Counter([driver, pool, name, counter]), thousandths(&it["value"])))
}

impl<'a> Inventory<'a> {
    pub fn take(cache: &'a Cache) -> Self {
        let mut pools = BTreeMap::<_, Vec<&Value>>::new();
        for spec in cache.catalog.device_slices.values().map(|slice| &slice.value["spec"]) {
            pools.entry((string(&spec["driver"]), string(&spec["pool"]["name"]))).or_default().push(spec);
        }
        let mut inventory = Inventory::default();
        for ((driver, pool), mut slices) in pools {
            let newest = slices.iter().map(|spec| spec["pool"]["generation"].as_i64()).max().flatten();
            slices.retain(|spec| spec["pool"]["generation"].as_i64() == newest);
            inventory.add_pool(cache, driver, pool, &slices);
        }
        inventory.deduct_allocations(cache);
        inventory
    }

    fn add_pool(&mut self, cache: &Cache, driver: &'a str, pool: &'a str, slices: &[&'a Value]) {
        let devices = || slices.iter().flat_map(|spec| spec["devices"].items().iter().map(move |it| (*spec, it)));
        let names: HashSet<_> = devices().map(|(_, device)| string(&device["name"])).collect();
        let is_complete = slices.iter().all(|spec| spec["pool"]["resourceSliceCount"] == slices.len() as i64);
        let is_settled = is_complete && names.len() == devices().count();
        let sets = slices.iter().flat_map(|spec| spec["sharedCounters"].items());
        self.left.extend(sets.flat_map(|set| counters(driver, pool, set, "name")));
        for (spec, value) in devices() {
            let (number, name) = (self.devices.len(), string(&value["name"]));
            let rules = cache.catalog.device_taint_rules.values().map(|rule| &rule.value["spec"]).filter(|rule| {
                let selector = &rule["deviceSelector"];
                let fields = [("driver", driver), ("pool", pool), ("device", name)];
                !selector.is_null() && fields.iter().all(|(field, own)| selector.get(field).is_none_or(|it| it == own))
            });
            let taints = value["taints"].items().iter().chain(rules.map(|rule| &rule["taint"])).map(Taint::read);
            let taints = taints.filter(|taint| taint.effect == NO_SCHEDULE || taint.effect == NO_EXECUTE).collect();
            let location = if spec["perDeviceNodeSelection"] == true { value } else { spec };
            for (capacity, amount) in entries(&value["capacity"]) {
                self.left.insert(Stock::Capacity(number, capacity), thousandths(&amount["value"]));
            }
            self.by_node.entry(string(&location["nodeName"])).or_default().push(number);
            let holding = Holding::Free;
            self.devices.push(Device { number, driver, pool, name, value, location, taints, is_settled, holding });
        }
    }

    fn deduct_allocations(&mut self, cache: &'a Cache) {
        let promised = cache.promises.values().flat_map(|promise| &promise.devices);
        let stored =
            cache.catalog.device_claims.values().map(|claim| (&claim.key, &claim.value["status"]["allocation"]));
        // By claim, since a promise may have been kept already.
        let all = promised.map(|choice| (&choice.key, &choice.allocation)).chain(stored);
        let allocations: HashMap<_, _> = all.filter(|(_, allocation)| !allocation.is_null()).collect();
        let numbers: HashMap<_, _> = self.devices.iter().map(|it| ([it.driver, it.pool, it.name], it.number)).collect();
        let results = allocations.into_values().flat_map(|allocation| allocation["devices"]["results"].items());
        for result in results.filter(|result| result["adminAccess"] != true) {
            let Some(&number) = numbers.get(&["driver", "pool", "device"].map(|it| string(&result[it]))) else {
                continue;
            };
            let device = &mut self.devices[number];
            let counters = device.counters().filter(|_| device.holding == Holding::Free);
            let capacities = entries(&result["consumedCapacity"]);
            let capacities = capacities.map(|(name, amount)| (Stock::Capacity(number, name), thousandths(amount)));
            counters.chain(capacities).for_each(|(stock, amount)| *self.left.entry(stock).or_default() -= amount);
            let is_share = !result["shareID"].is_null() && device.holding != Holding::Exclusive;
            device.holding = if is_share { Holding::Shared } else { Holding::Exclusive };
        }
    }

    pub fn left(&self, stock: Stock<'a>) -> i128 {
        self.left.get(&stock).copied().unwrap_or_default()
    }

    /// The devices that a node reaches. Those that must be prepared before a pod is bound come last.
    pub fn at(&self, node: &Node) -> Vec<&Device<'a>> {
        let under = |name| self.by_node.get(name).into_iter().flatten().map(|number| &self.devices[*number]);
        let reached = under("").filter(|device| node_selector::allows(&device.location["nodeSelector"], node));
        let mut devices: Vec<_> = under(node.name()).chain(reached).collect();
        devices.sort_by_key(|device| (!device.value["bindingConditions"].items().is_empty(), device.number));
        devices
    }
}
