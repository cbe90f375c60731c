//! Ordering and cycles in a graph whose nodes are `0..count` and whose edges are "needs".

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Each node after all that it needs, otherwise in index order. Nodes in or behind a cycle are left out.
pub fn order<'a>(count: usize, needs: impl Fn(usize) -> &'a [usize]) -> Vec<usize> {
    if (0..count).all(|node| needs(node).iter().all(|&needed| needed < node)) {
        return (0..count).collect();
    }
    let mut needed_by = vec![Vec::new(); count];
    for node in 0..count {
        needs(node)
            .iter()
            .for_each(|&needed| needed_by[needed].push(node));
    }
    let mut waiting: Vec<usize> = (0..count).map(|node| needs(node).len()).collect();
    let mut ready: BinaryHeap<_> = (0..count)
        .filter(|&node| waiting[node] == 0)
        .map(Reverse)
        .collect();
    let mut order = Vec::with_capacity(count);
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &next in &needed_by[node] {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push(Reverse(next));
            }
        }
    }
    order
}

/// Disjoint cycles among the nodes that [`order`] left out. In each, a node needs the next one.
pub fn cycles<'a>(
    count: usize,
    needs: impl Fn(usize) -> &'a [usize],
    order: &[usize],
) -> Vec<Vec<usize>> {
    if order.len() == count {
        return Vec::new();
    }
    let mut is_ordered = vec![false; count];
    order.iter().for_each(|&node| is_ordered[node] = true);
    let mut seen = is_ordered.clone();
    let cycle_from = |mut node: usize| {
        // Every unordered node needs another, so following those must come round.
        let mut trail = Vec::new();
        while !std::mem::replace(&mut seen[node], true) {
            trail.push(node);
            node = needs(node)
                .iter()
                .copied()
                .find(|&needed| !is_ordered[needed])?;
        }
        Some(trail.split_off(trail.iter().position(|&earlier| earlier == node)?))
    };
    (0..count).filter_map(cycle_from).collect()
}
