//! The map for what there can be a million of.

/// Its entries lie side by side. In a hash map up to half of them are empty, and while it grows it
/// holds them all twice.
pub(crate) type DenseMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
