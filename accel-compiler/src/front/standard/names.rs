//! Every name that `std` has, modelled or not. `scripts/list-std-names` writes the list.

use super::Receiver;
use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stability {
    Stable,
    /// It gives way to a trait's member, until a release or a `#![feature]` turns it on.
    Unstable,
}

/// A method of one of the traits of `std`.
pub struct TraitMethod {
    /// The trait's path below `std`.
    pub path: Vec<&'static str>,
    pub receiver: Receiver,
}

#[derive(Default)]
struct Names {
    types: HashMap<&'static str, &'static str>,
    modules: HashMap<&'static str, &'static str>,
    methods: HashMap<&'static str, Vec<TraitMethod>>,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    let mut names = Names::default();
    for line in include_str!("names.txt").lines() {
        let mut parts = line.splitn(3, ' ');
        let [kind, owner, members] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        match kind {
            "type" => _ = names.types.insert(owner, members),
            "module" => _ = names.modules.insert(owner, members),
            _ => members.split(' ').for_each(|method| names.add_method(owner, method)),
        }
    }
    names
});

impl Names {
    fn add_method(&mut self, owner: &'static str, method: &'static str) {
        let (receiver, name) = match (method.strip_prefix("&mut:"), method.strip_prefix('&')) {
            (Some(name), _) => (Receiver::Unique, name),
            (_, Some(name)) => (Receiver::Shared, name),
            _ => (Receiver::Value, method),
        };
        let path = owner.split("::").skip(1).collect();
        self.methods.entry(name).or_default().push(TraitMethod { path, receiver });
    }
}

/// Whether a type such as `u32`, `slice` or `Vec` has a member of its own with this name.
pub fn own_member(ty: &str, name: &str) -> Option<Stability> {
    let members = NAMES.types.get(ty)?.split(' ');
    members
        .filter_map(|member| match member.strip_prefix(name)? {
            "" => Some(Stability::Stable),
            "?" => Some(Stability::Unstable),
            _ => None,
        })
        .next()
}

/// Whether the module at this path below `std` has the name. `None` if it is not listed.
pub fn module_has(path: &[String], name: &str) -> Option<bool> {
    let path = path.iter().fold("std".to_owned(), |path, name| path + "::" + name);
    Some(NAMES.modules.get(&*path)?.split(' ').any(|other| other == name))
}

pub fn trait_methods(name: &str) -> &'static [TraitMethod] {
    NAMES.methods.get(name).map_or(&[], Vec::as_slice)
}
