//! Saves patterns, causes, verbs and subresources under the names that users see, which never change.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{
    cause::Code,
    pattern::Pattern,
    request::{Target, Verb},
};

macro_rules! by_name {
    ($($named:ident::$name:ident),*) => {$(
        impl Serialize for $named {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.$name())
            }
        }

        impl<'de> Deserialize<'de> for $named {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::named(&String::deserialize(deserializer)?)
                    .ok_or_else(|| D::Error::custom("unknown name"))
            }
        }
    )*};
}

by_name!(Pattern::name, Code::name, Verb::name, Target::subresource);
