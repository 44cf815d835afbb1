//! Putting the members of two lists into one order.

use std::collections::HashMap;
use std::hash::Hash;

/// One member of the result, by its index in each version that has it.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub base: Option<usize>,
    pub leader: Option<usize>,
    pub follower: Option<usize>,
}

/// Every member of either list, in the leader's order. No key may repeat within a list.
///
/// What only the follower has goes before the next member that all three have, or else last.
pub(super) fn weave<K: Hash + Eq>(base: &[K], leader: &[K], follower: &[K]) -> Vec<Slot> {
    let (in_base, in_leader) = (positions(base), positions(leader));
    let mut led = Vec::from_iter(leader.iter().enumerate().map(|(at, key)| Slot {
        base: in_base.get(key).copied(),
        leader: Some(at),
        follower: None,
    }));
    let (mut before, mut waiting) = (HashMap::new(), Vec::new());
    for (at, key) in follower.iter().enumerate() {
        let Some(&place) = in_leader.get(key) else {
            waiting.push(Slot {
                base: in_base.get(key).copied(),
                leader: None,
                follower: Some(at),
            });
            continue;
        };
        led[place].follower = Some(at);
        if led[place].base.is_some() && !waiting.is_empty() {
            before.insert(place, std::mem::take(&mut waiting));
        }
    }
    let with_those_before = |(at, slot)| before.remove(&at).into_iter().flatten().chain([slot]);
    led.into_iter().enumerate().flat_map(with_those_before).chain(waiting).collect()
}

/// Whether the members that both lists have are in another order in `later`.
pub(super) fn is_reordered<K: Hash + Eq>(base: &[K], later: &[K]) -> bool {
    let in_base = positions(base);
    !later.iter().filter_map(|key| in_base.get(key)).is_sorted()
}

/// Tells equal keys apart by how many came before each.
pub(super) fn numbered<K: Hash + Eq + Clone>(keys: impl Iterator<Item = K>) -> Vec<(K, u32)> {
    let mut counts = HashMap::new();
    keys.map(|key| (key.clone(), *counts.entry(key).and_modify(|n| *n += 1).or_insert(0))).collect()
}

pub(super) fn positions<K: Hash + Eq>(keys: &[K]) -> HashMap<&K, usize> {
    keys.iter().zip(0..).collect()
}
