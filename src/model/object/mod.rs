//! What every stage knows about Kubernetes objects: identity, paths, managedFields, quantities.

mod cursor;
mod document;
mod field_set;
mod id;
mod managed_fields;
mod members;
mod path;
mod quantity;
mod relations;
mod text;

pub(crate) use cursor::Cursor;
pub(crate) use document::{Document, HOOKS, LAST_APPLIED, Part, Unreadable, tree_of};
pub(crate) use field_set::Claim;
pub(crate) use id::{Kind, ObjectId};
pub(crate) use managed_fields::{Entry, Operation};
pub(crate) use path::{Path, Segment};
pub(crate) use quantity::{Quantity, whole_number};
pub(crate) use text::ObjectText;
