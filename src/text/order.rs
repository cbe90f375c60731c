//! Stable sorting, where speed is no concern.
//!
//! Each call of the standard library's sorts adds 6 KB to the binary. These share one.

use std::cmp::Ordering;

pub trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Computes each key once.
    fn order_by_key<Key: Ord>(&mut self, key: impl Fn(&T) -> Key);
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let swaps = sorting_swaps(self.len(), &|a, b| compare(&self[a], &self[b]));
        apply(self, &swaps);
    }

    fn order_by_key<Key: Ord>(&mut self, key: impl Fn(&T) -> Key) {
        let keys: Vec<Key> = self.iter().map(key).collect();
        apply(
            self,
            &sorting_swaps(keys.len(), &|a, b| keys[a].cmp(&keys[b])),
        );
    }
}

fn apply<T>(items: &mut [T], swaps: &[(usize, usize)]) {
    for &(a, b) in swaps {
        items.swap(a, b);
    }
}

fn sorting_swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut sources: Vec<usize> = (0..count).collect();
    sources.sort_by(|&a, &b| compare(a, b));
    let mut swaps = Vec::new();
    for start in 0..count {
        // The item at `start` is carried along its cycle, to the place that waits for it.
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start || source == place {
                break;
            }
            swaps.push((place, source));
            place = source;
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Order;

    proptest! {
        #[test]
        fn it_agrees_with_the_standard_sort(items in prop::collection::vec(any::<(bool, u8)>(), 0..30)) {
            let (mut expected, mut by_key, mut compared) = (items.clone(), items.clone(), items);
            expected.sort_by_key(|item: &(bool, u8)| item.0);
            by_key.order_by_key(|item: &(bool, u8)| item.0);
            compared.order_by(|a: &(bool, u8), b| a.0.cmp(&b.0));
            prop_assert_eq!(&by_key, &expected);
            prop_assert_eq!(&compared, &expected);
        }
    }
}
